package org.pybridge.internal.footer;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Element.Kind;
import org.pybridge.internal.files.Json;
import org.pybridge.internal.schema.FileSchema;
import org.pybridge.internal.schema.TableLog;

/** Gives the columns of a Delta table's log the names and types that a footer's would have. */
public final class DeltaHints {
  private static final Pattern DECIMAL = Pattern.compile("decimal\\((\\d+), ?(\\d+)\\)");

  private DeltaHints() {}

  /** Takes the JSON of Python's {@code _delta}. Pickles hold that, so its form must stay. */
  public static TableLog parse(String text) {
    JsonNode log = Json.parse(text);
    List<ParquetLeaf> leaves = new ArrayList<>();
    Map<String, String> lists = new HashMap<>();
    for (JsonNode column : log.required("columns")) {
      List<String> path = new ArrayList<>();
      column.get("path").forEach(name -> path.add(name.textValue()));
      List<Integer> sizes = Collections.nCopies(column.get("lists").size(), ColumnType.ANY);
      ColumnType type = new ColumnType(elementOf(column.get("type").textValue()), sizes, "");
      leaves.add(new ParquetLeaf(path, leaves.size(), type, null, 0, sizes, 0, Long.MIN_VALUE));
      lists.put(String.join(".", path), column.get("lists").path(0).textValue());
    }
    List<Map<String, String>> partitions = new ArrayList<>();
    for (JsonNode file : log.required("partitions")) {
      Map<String, String> values = new HashMap<>();
      file.fieldNames().forEachRemaining(name -> values.put(name, file.get(name).textValue()));
      partitions.add(values);
    }
    return new TableLog(StoredColumn.schemaOf(leaves, null), lists, partitions);
  }

  private static Element elementOf(String type) {
    Matcher decimal = DECIMAL.matcher(type);
    if (decimal.matches()) {
      return Element.decimal(
          Integer.parseInt(decimal.group(1)), Integer.parseInt(decimal.group(2)));
    }
    return switch (type) {
      case "boolean" -> Element.of(Kind.BOOL);
      case "byte" -> Element.of(Kind.INT8);
      case "short" -> Element.of(Kind.INT16);
      case "integer" -> Element.of(Kind.INT32);
      case "long" -> Element.of(Kind.INT64);
      case "float" -> Element.of(Kind.FLOAT32);
      case "double" -> Element.of(Kind.FLOAT64);
      case "string" -> Element.TEXT;
      case "binary" -> Element.BINARY;
      case "date" -> Element.DATE;
      case "timestamp" -> Element.INSTANT;
      case "timestamp_ntz" -> Element.TIMESTAMP;
      case "void" -> Element.of(Kind.NULL);
      case "binary partition" ->
          Element.refused(
              "is a partition of bytes, which Delta's writers spell in different ways. Leave it out"
                  + " of fields.");
      case "zoneless partition" ->
          Element.refused(
              "is a partition of times in their writer's zone, which the log does not name. Leave"
                  + " it out of fields, or if that was UTC, read the table with"
                  + " sources.frame(DeltaTable(path).scan()).");
      default -> FileSchema.unsupported("of Delta's type " + type);
    };
  }
}
