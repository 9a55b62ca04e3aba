package org.pybridge.arrow;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.complex.LargeListVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.Field;
import org.pybridge.Batch;

/**
 * One column of the record batch that a reader has loaded.
 *
 * @param place starts an error by saying where the record batch is from
 */
record Column(
    FieldVector vector, int rows, DictionaryProvider dictionaries, Supplier<String> place) {
  /** Returns where the columns with these names are, or all of them if {@code names} is null. */
  static List<Integer> find(List<String> present, List<String> names, Supplier<String> place) {
    Map<String, Integer> byName = new HashMap<>();
    for (int i = 0; i < present.size(); i++) {
      String name = present.get(i);
      if (byName.put(name, i) != null && (names == null || names.contains(name))) {
        throw new IllegalArgumentException(
            "%s%d columns are named \"%s\", and a batch needs distinct names. Rename them."
                .formatted(place.get(), Collections.frequency(present, name), name));
      }
    }
    List<Integer> columns = new ArrayList<>();
    for (String name : names == null ? present : names) {
      if (!byName.containsKey(name)) {
        throw new IllegalArgumentException(
            "%sThere is no column \"%s\". Choose among %s.".formatted(place.get(), name, present));
      }
      columns.add(byName.get(name));
    }
    return columns;
  }

  String name() {
    return vector.getName();
  }

  void addTo(Batch batch, Sharing sharing) {
    checkHas(vector, rows);
    if (Extension.isTensor(vector.getField()) || Extension.isArrayNd(vector.getField())) {
      TensorField.add(this, batch, sharing);
      return;
    } else if (vector instanceof ListVector || vector instanceof LargeListVector) {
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
    return refusal(unsupported(vector.getField()));
  }

  static String unsupported(Field field) {
    String extension = Extension.nameOf(field);
    return "has an unsupported type (%s%s). Leave it out, or cast it to numbers, text or lists of numbers."
        .formatted(extension.isEmpty() ? "" : extension + ", stored as ", field);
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
    return refusal(place.get(), name(), predicate);
  }

  static IllegalArgumentException refusal(String place, String name, String predicate) {
    return new IllegalArgumentException(place + "The column \"" + name + "\" " + predicate);
  }
}
