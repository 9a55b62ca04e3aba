package org.pybridge.spark;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import com.fasterxml.jackson.databind.node.TextNode;
import java.io.IOException;
import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.sql.types.StructType;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Reading;
import org.pybridge.internal.ipcwriter.ArrowWriter;
import org.pybridge.internal.pipeline.Form;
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
  final Map<Reading, SparkColumn> columns = new LinkedHashMap<>();

  /** The files' columns. */
  final Map<String, ColumnType> schema = new LinkedHashMap<>();

  private final Map<Field, List<Reading>> fields = new LinkedHashMap<>();

  /** If not, the columns are written as they come, with their nulls. */
  private final boolean shapes;

  /** {@code wholeDecimals} says whether those of scale 0 are int64, or float64 as any other. */
  WritePlan(StructType input, Selection selection, boolean wholeDecimals) {
    this.input = input;
    shapes = selection.declared() != null;
    try {
      choose(selection, wholeDecimals);
      if (shapes) {
        findShapedTypes();
      } else {
        columns.forEach(
            (how, column) -> schema.put(how.column(), column.type().withElement(how.element())));
      }
    } catch (DataException bad) {
      throw Errors.data(bad.getMessage());
    }
  }

  /** The places in a row of the DataFrame's columns that are needed. */
  List<Integer> topColumns() {
    return columns.values().stream().map(SparkColumn::ordinal).distinct().sorted().toList();
  }

  /** For the manifest: the names and types, in an order that does not depend on the DataFrame's. */
  String columnsLine() {
    return schema.entrySet().stream()
        .map(column -> TextNode.valueOf(column.getKey()) + ": " + spell(column.getValue()))
        .sorted()
        .collect(joining(", "));
  }

  /** About the bytes that a row has in the files whatever its values. */
  long fixedBytes() {
    return schema.values().stream().mapToLong(WritePlan::fixedBytes).sum();
  }

  /** Writes the gathered rows as a record batch. */
  void write(Rows rows, Workspace space, ArrowWriter file) throws IOException {
    if (!shapes) {
      file.write(rows.size(), columns.keySet().stream().map(rows.columns()::get).toList());
      return;
    }
    try (Table table = shape(rows, space)) {
      file.write(rows.size(), table.parts().stream().map(table::column).toList());
    }
  }

  private Table shape(Rows rows, Workspace space) {
    Map<Reading, Column> read = rows.columns();
    Chunk chunk = new Chunk(rows::nameOf); // It owns nothing, and so needs no closing.
    fields.forEach(
        (field, readings) -> chunk.add(field, readings.stream().map(read::get).toList()));
    return Shaper.shape(chunk, 0, rows.size(), space);
  }

  private void choose(Selection selection, boolean wholeDecimals) {
    Map<String, List<SparkColumn>> byName =
        SparkColumn.allOf(input, "", List.of()).stream()
            .filter(column -> shapes || column.isImplied())
            .collect(groupingBy(SparkColumn::name, LinkedHashMap::new, toList()));
    if (byName.isEmpty()) {
      throw Errors.data("The DataFrame has no columns. Select at least one.");
    }
    Function<String, Element> usual =
        name -> {
          if (byName.get(name).size() > 1) {
            throw Errors.data(
                "%d columns are named \"%s\", and a batch needs distinct names. Rename them."
                    .formatted(byName.get(name).size(), name));
          }
          Element element = byName.get(name).get(0).type().element();
          return wholeDecimals ? element : element.readAs(DType.FLOAT64);
        };
    for (Field field : selection.among(byName.keySet())) {
      fields.put(field, Reading.of(field, usual));
      for (int i = 0; i < field.columns().size(); i++) {
        Reading how = fields.get(field).get(i);
        columns.put(how, byName.get(how.column()).get(0));
        field.checkIds(
            i, columns.get(how).isBinary() ? Element.BINARY : how.element(), "the DataFrame");
      }
    }
  }

  /** Shapes no rows: a field's form never depends on the values. */
  private void findShapedTypes() {
    Workspace space = new Workspace();
    try (Rows none = new Rows(this, row -> "the DataFrame", space);
        Table table = shape(none, space)) {
      table.parts().forEach(part -> schema.put(part.form().name(), typeOf(part.form())));
    }
  }

  private static ColumnType typeOf(Form form) {
    if (form.kind() == Form.Kind.PADDED) {
      throw Errors.data(
          "The field \"%s\" has a pad and no shape, and files have no batches whose longest row could set it. Give the Field a shape, or pad in the Loader's fields."
              .formatted(form.name()));
    } else if (form.kind() == Form.Kind.TEXT) {
      return ColumnType.of(Element.TEXT);
    } else if (form.kind() == Form.Kind.TEXT_LISTS) {
      return ColumnType.of(Element.TEXT).inLists(ColumnType.ANY, "");
    } else if (form.cell().stream().anyMatch(size -> size > Integer.MAX_VALUE)) {
      throw Errors.data(
          "The field \"%s\" has the shape %s, and Arrow's sizes end at %d. Check its sizes."
              .formatted(form.name(), form.cell(), Integer.MAX_VALUE));
    }
    List<Integer> sizes = form.cell().stream().map(Long::intValue).toList();
    boolean ragged = form.kind() == Form.Kind.RAGGED;
    return new ColumnType(Element.of(form.dtype()), ragged ? List.of(ColumnType.ANY) : sizes, "");
  }

  private static long fixedBytes(ColumnType type) {
    long width = type.element().dtype() == null ? 1 : Casts.width(type.element().dtype());
    return type.sizes().stream().mapToLong(Math::abs).reduce(width, (a, b) -> a * b);
  }

  /** This text is part of the manifest's format. */
  private static String spell(ColumnType type) {
    Element element = type.element();
    if (type.isList()) {
      int size = type.sizes().get(0);
      return "list<" + spell(type.items()) + (size == ColumnType.ANY ? "" : ", " + size) + ">";
    } else if (element.equals(Element.INSTANT) || element.equals(Element.TIMESTAMP)) {
      return element.equals(Element.INSTANT) ? "timestamp" : "timestamp_ntz";
    } else if (element.equals(Element.DATE)) {
      return "date";
    }
    return element.equals(Element.TEXT) ? "string" : Casts.name(element.dtype());
  }
}
