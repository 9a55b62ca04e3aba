package org.pybridge.spark;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import com.fasterxml.jackson.databind.node.TextNode;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.spark.sql.types.StructType;
import org.pybridge.DType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Reading;
import org.pybridge.internal.ipcwriter.ArrowType;
import org.pybridge.internal.pipeline.Part;
import org.pybridge.internal.pipeline.Shaper;
import org.pybridge.internal.pipeline.Table;

/**
 * Which of a DataFrame's columns become which of the files'. The constructor, on the driver, throws
 * every error that does not depend on a value.
 */
@SuppressWarnings("serial") // Its lists are the JDK's own, which are serializable.
final class WritePlan implements Serializable {
  final StructType input;

  /** The columns to read, each once for each of its readings. */
  final List<SparkLeaf> leaves = new ArrayList<>();

  /** The files' columns. */
  final List<String> names = new ArrayList<>();

  final List<ArrowType> types = new ArrayList<>();

  /** Null if the columns are written as they come, with their nulls. */
  private final List<Field> fields;

  /** {@code scale0} is the dtype for decimals of that scale. */
  WritePlan(StructType input, Selection selection, DType scale0) {
    this.input = input;
    fields = selection.declared();
    try {
      List<Field> chosen = choose(selection, scale0);
      chosen.forEach(field -> names.add(field.name()));
      List<ArrowType> stored = leaves.stream().map(SparkLeaf::stored).toList();
      if (fields == null) {
        types.addAll(stored);
      } else {
        findShapedTypes();
      }
    } catch (DataException bad) {
      throw Errors.data(bad.getMessage());
    }
  }

  /** The places in a row of the DataFrame's columns that are needed. */
  List<Integer> topColumns() {
    return leaves.stream().map(leaf -> leaf.path().get(0).ordinal()).distinct().sorted().toList();
  }

  /** For the manifest: the names and types, in an order that does not depend on the DataFrame's. */
  String columnsLine() {
    return IntStream.range(0, names.size())
        .mapToObj(i -> TextNode.valueOf(names.get(i)) + ": " + types.get(i))
        .sorted()
        .collect(joining(", "));
  }

  /** Gives {@code writer} the files' columns for the gathered rows, valid during that call. */
  void shape(Rows rows, Workspace space, Consumer<List<Column>> writer) {
    if (fields == null) {
      writer.accept(List.copyOf(rows.columns().values()));
      return;
    }
    try (Table table = table(rows, space)) {
      writer.accept(table.parts().stream().map(Parts::columnOf).toList());
    }
  }

  private Table table(Rows rows, Workspace space) {
    Map<Reading, Column> columns = rows.columns();
    Map<String, DType> decimals = new HashMap<>();
    leaves.forEach(leaf -> decimals.put(leaf.name(), leaf.decimals()));
    // It owns nothing, and so needs no closing.
    Chunk chunk = new Chunk(rows::nameOf);
    for (Field field : fields) {
      chunk.add(field, Reading.of(field, decimals::get).stream().map(columns::get).toList());
    }
    return Shaper.shape(chunk, 0, rows.size(), space);
  }

  private List<Field> choose(Selection selection, DType scale0) {
    Map<String, List<SparkLeaf>> byName =
        SparkLeaf.of(input, scale0).stream()
            .filter(leaf -> fields != null || leaf.part() == null)
            .collect(groupingBy(SparkLeaf::name, LinkedHashMap::new, toList()));
    if (byName.isEmpty()) {
      throw Errors.data("The DataFrame has no columns. Select at least one.");
    }
    List<Field> chosen = selection.among(byName.keySet());
    for (Reading reading : Reading.ofAll(chosen, name -> byName.get(name).get(0).decimals())) {
      List<SparkLeaf> found = byName.get(reading.column());
      if (found.size() > 1) {
        throw Errors.data(
            "%d columns are named \"%s\", and a batch needs distinct names. Rename them."
                .formatted(found.size(), reading.column()));
      }
      SparkLeaf leaf = found.get(0);
      leaves.add(new SparkLeaf(reading, leaf.path(), leaf.type(), leaf.part(), leaf.decimals()));
    }
    return chosen;
  }

  /** Shapes no rows: a field's form never depends on the values. */
  private void findShapedTypes() {
    Workspace space = new Workspace();
    try (Rows none = new Rows(input, leaves, row -> "the DataFrame", space);
        Table table = table(none, space)) {
      for (Part part : table.parts()) {
        types.add(Parts.typeOf(part.form()));
      }
    }
  }
}
