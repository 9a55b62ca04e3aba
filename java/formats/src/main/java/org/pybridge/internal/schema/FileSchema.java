package org.pybridge.internal.schema;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.files.Json;

/**
 * The columns of one schema, by their dotted names. Files with equal schemas share one, which does
 * not change once its columns are added.
 *
 * @param <T> what a format needs in order to read a column
 */
public final class FileSchema<T> {
  /** {@code implied} says whether a source with no {@code fields} gives it. */
  record Entry<T>(ColumnType type, T stored, boolean implied) {}

  /** The key in a schema's metadata under which Hugging Face describes its columns. */
  public static final String FEATURES = "huggingface";

  private static final Element DOUBLED =
      Element.refused(
          "shares its name with another, and a batch needs distinct names. Rename one, or leave"
              + " them out of fields.");

  final Map<String, Entry<T>> columns = new LinkedHashMap<>();

  /** The dotted names that have members. */
  final Set<String> structs = new HashSet<>();

  /** The names that {@code ClassLabel}s give to some columns' numbers. */
  private final Map<String, List<String>> labels = new HashMap<>();

  /** {@code features} is the value of {@link #FEATURES}, or null. */
  public FileSchema(String features) {
    if (features != null && features.contains("ClassLabel")) {
      findLabels("", Json.parse(features).path("info").path("features"));
    }
  }

  /** The values of a column that is an error if it is chosen. {@code what} completes "It is". */
  public static Element unsupported(String what) {
    return Element.refused(
        "is %s, which is not supported. Write it otherwise, or leave it out of fields."
            .formatted(what));
  }

  /** {@code path} has the names of the structs above the column, and then its own. */
  public void add(List<String> path, ColumnType type, T stored, boolean implied) {
    String name = String.join(".", path);
    if (labels.containsKey(name)) {
      // Files with other labels then disagree.
      type = type.withElement(type.element().noted("for the labels " + labels.get(name)));
    }
    columns.merge(
        name,
        new Entry<>(type, stored, implied),
        (first, second) -> new Entry<>(ColumnType.of(DOUBLED), null, true));
    for (int end = 1; end < path.size(); end++) {
      structs.add(String.join(".", path.subList(0, end)));
    }
  }

  /** Returns null if the file has no such column, or nothing but nulls for it. */
  public T stored(String name) {
    Entry<T> entry = find(name);
    return entry == null || (entry.type.isUntyped() && !entry.type.isList()) ? null : entry.stored;
  }

  /** Returns null if the file has no such column. */
  public ColumnType typeOf(String name) {
    Entry<T> entry = find(name);
    return entry == null ? null : entry.type;
  }

  /** A struct with no members, since its writer saw no value or it is refused, stands for them. */
  private Entry<T> find(String name) {
    Entry<T> entry = columns.get(name);
    for (int dot = name.length(); entry == null && (dot = name.lastIndexOf('.', dot - 1)) > 0; ) {
      Entry<T> outer = columns.get(name.substring(0, dot));
      Element.Kind kind = outer == null ? null : outer.type.element().kind();
      entry = kind == Element.Kind.NULL || kind == Element.Kind.REFUSED ? outer : null;
    }
    return entry;
  }

  private void findLabels(String column, JsonNode feature) {
    if (feature.isArray()) {
      feature.forEach(item -> findLabels(column, item));
    } else if (!feature.path("_type").isTextual()) {
      String prefix = column.isEmpty() ? "" : column + ".";
      feature.fieldNames().forEachRemaining(name -> findLabels(prefix + name, feature.get(name)));
    } else if (feature.get("_type").textValue().equals("ClassLabel") && feature.has("names")) {
      labels.put(column, new ArrayList<>());
      feature.get("names").forEach(name -> labels.get(column).add(name.asText()));
    } else {
      findLabels(column, feature.path("feature"));
    }
  }
}
