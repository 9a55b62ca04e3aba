package org.pybridge.internal.schema;

import org.pybridge.internal.column.Element;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.pybridge.internal.files.Json;

/** The names that Hugging Face's {@code ClassLabel}s give to the numbers in a file's columns. */
public record ClassLabels(Map<String, String> names) {
  /** In a schema's metadata. */
  public static final String KEY = "huggingface";

  /** {@code metadata} is the value of {@link #KEY}, or null. */
  public static ClassLabels of(String metadata) {
    ClassLabels labels = new ClassLabels(new HashMap<>());
    if (metadata != null) {
      labels.add("", Json.member(Json.member(Json.parse(metadata), "info"), "features"));
    }
    return labels;
  }

  /** Notes a column's names in its type, so that files with others disagree. */
  public Element noted(String column, Element element) {
    return names.containsKey(column)
        ? element.noted("for the labels " + names.get(column))
        : element;
  }

  private void add(String column, Object feature) {
    if (feature instanceof List<?> list) {
      list.forEach(item -> add(column, item));
    } else if (Json.member(feature, "_type") instanceof String type) {
      if (type.equals("ClassLabel") && Json.member(feature, "names") instanceof List<?> labels) {
        names.put(column, labels.toString());
      }
      add(column, Json.member(feature, "feature"));
    } else if (feature instanceof Map<?, ?> members) {
      members.forEach((name, member) -> add((column.isEmpty() ? "" : column + ".") + name, member));
    }
  }
}
