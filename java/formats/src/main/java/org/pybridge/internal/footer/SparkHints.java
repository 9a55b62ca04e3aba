package org.pybridge.internal.footer;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.files.Json;
import org.pybridge.internal.schema.FileSchema;

/** Takes from Spark's notes in a footer what Parquet's types cannot say. */
final class SparkHints {
  /** From these on, Spark's two calendars agree: 1582-10-15 for dates, and 1900 for instants. */
  private static final long FIRST_DAY = -141_427;

  private static final long FIRST_SECOND = -2_208_988_800L;

  private SparkHints() {}

  static List<ParquetLeaf> apply(List<ParquetLeaf> leaves, Map<String, String> metadata) {
    String schema = metadata.get("org.apache.spark.sql.parquet.row.metadata");
    String version = metadata.get("org.apache.spark.version");
    if (schema == null && version == null) {
      return leaves;
    }
    // Spark 2 knew only the older calendar, and did not always give its version.
    boolean old = version == null || version.matches("[012]\\..*");
    boolean legacy = old || metadata.containsKey("org.apache.spark.legacyDateTime");
    boolean legacyInt96 =
        old || version.startsWith("3.0.") || metadata.containsKey("org.apache.spark.legacyINT96");
    Set<List<String>> variants = new HashSet<>();
    if (schema != null && schema.contains("\"variant\"")) {
      findVariants(Json.parse(schema), List.of(), variants);
    }
    List<ParquetLeaf> hinted = new ArrayList<>();
    for (ParquetLeaf leaf : leaves) {
      if (variants.contains(leaf.path().subList(0, leaf.path().size() - 1))) {
        hinted.add(leaf.as(FileSchema.unsupported("part of a VARIANT")));
      } else {
        // Spark stores only instants as INT96.
        boolean int96 = leaf.type().kind() == Element.Kind.INT96;
        Element type = int96 ? leaf.type().zoned(true) : leaf.type();
        long first = (int96 ? legacyInt96 : legacy) ? earliest(leaf.type()) : Long.MIN_VALUE;
        hinted.add(leaf.as(leaf.column().withElement(type), first));
      }
    }
    return hinted;
  }

  private static long earliest(Element type) {
    return switch (type.note().equals(Element.NO_ZONE) ? "" : type.unit()) {
      case "date" -> FIRST_DAY;
      case "timestamp[ms]" -> FIRST_SECOND * 1000;
      case "timestamp[us]" -> FIRST_SECOND * 1_000_000;
      default -> Long.MIN_VALUE;
    };
  }

  /** Spark 4.0 stores a variant as a plain struct of bytes. */
  private static void findVariants(JsonNode type, List<String> path, Set<List<String>> found) {
    if ("variant".equals(type.textValue())) {
      found.add(path);
    } else if (type.isObject()) {
      for (JsonNode field : type.path("fields")) {
        findVariants(field.path("type"), Leaves.append(path, field.path("name").asText()), found);
      }
      findVariants(type.path("elementType"), path, found);
      findVariants(type.path("valueType"), Leaves.append(path, "value"), found);
    }
  }
}
