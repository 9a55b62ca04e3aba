package org.pybridge.spark;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.pybridge.DType;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;

/** Reads the {@code fields} of {@code sources.spark}, which Python has checked and sent as JSON. */
final class FieldsOption {
  private FieldsOption() {}

  /** Null selects every column. */
  static Selection parse(String json) {
    if (json == null) {
      return Selection.ALL;
    }
    try {
      JsonNode fields =
          new ObjectMapper()
              .reader()
              .with(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
              .readTree(json);
      return new Selection(list(fields, FieldsOption::field));
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException("Only sources.spark sets the option for fields.", e);
    }
  }

  private static Field field(JsonNode field) {
    JsonNode columns = field.required("columns");
    return new Field(
        field.required("name").textValue(),
        columns.isArray() ? list(columns, JsonNode::textValue) : List.of(columns.textValue()),
        columns.isArray(),
        field.hasNonNull("dtype") ? DType.valueOf(field.get("dtype").textValue()) : null,
        value(field.required("fill")),
        field.hasNonNull("shape") ? list(field.get("shape"), JsonNode::longValue) : null,
        (Number) value(field.required("pad")),
        field.required("truncate").booleanValue());
  }

  private static Serializable value(JsonNode value) {
    if (value.isIntegralNumber() || value.isBoolean()) {
      return value.asLong();
    } else if (value.isNumber()) {
      return value.doubleValue();
    }
    return value.textValue();
  }

  private static <T> List<T> list(JsonNode array, Function<JsonNode, T> item) {
    List<T> items = new ArrayList<>();
    array.forEach(node -> items.add(item.apply(node)));
    return items;
  }
}
