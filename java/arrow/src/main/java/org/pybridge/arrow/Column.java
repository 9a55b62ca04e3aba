package org.pybridge.arrow;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.LargeListVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.pybridge.Batch;

/** One column of the record batch that a reader has loaded. */
record Column(String name, FieldVector vector, int rows, DictionaryProvider dictionaries) {
  /** Returns the columns with these names, or all of them if {@code names} is null. */
  static List<Column> select(
      VectorSchemaRoot root, List<String> names, DictionaryProvider dictionaries) {
    List<String> present = root.getFieldVectors().stream().map(FieldVector::getName).toList();
    Map<String, FieldVector> byName = new HashMap<>();
    for (FieldVector vector : root.getFieldVectors()) {
      String name = vector.getName();
      if (byName.put(name, vector) != null && (names == null || names.contains(name))) {
        throw new IllegalArgumentException(
            "%d columns are named \"%s\", and a batch needs distinct names. Rename them."
                .formatted(Collections.frequency(present, name), name));
      }
    }
    List<Column> columns = new ArrayList<>();
    for (String name : names == null ? present : names) {
      if (!byName.containsKey(name)) {
        throw new IllegalArgumentException(
            "There is no column \"%s\". Choose among %s.".formatted(name, present));
      }
      columns.add(new Column(name, byName.get(name), root.getRowCount(), dictionaries));
    }
    return columns;
  }

  void addTo(Batch batch, Sharing sharing) {
    checkHas(vector, rows);
    if (vector instanceof ListVector || vector instanceof LargeListVector) {
      RaggedField.add(this, batch);
      return;
    }
    Values values = Values.of(this, vector);
    if (TextField.accepts(values)) {
      TextField.add(this, values, batch);
    } else {
      TensorField.add(this, batch, sharing);
    }
  }

  /** Checks that the column's vector, or one nested in it, is long enough. */
  void checkHas(FieldVector part, long count) {
    if (part.getValueCount() < count) {
      throw malformed(
          "it has %d values where %d are needed".formatted(part.getValueCount(), count));
    }
  }

  IllegalArgumentException unsupported() {
    return refusal(
        "has an unsupported type (%s). Leave it out, or cast it to numbers, text or lists of numbers."
            .formatted(vector.getField()));
  }

  IllegalArgumentException nullIn(long row) {
    return refusal(
        "has a null in row %d of a record batch, and only floats and text can hold one. Fill or drop the nulls, or cast numbers to floats to get NaN."
            .formatted(row));
  }

  IllegalArgumentException malformed(String how) {
    return refusal("is malformed: " + how + ". Check the code that wrote it.");
  }

  IllegalArgumentException refusal(String predicate) {
    return new IllegalArgumentException("The column \"" + name + "\" " + predicate);
  }
}
