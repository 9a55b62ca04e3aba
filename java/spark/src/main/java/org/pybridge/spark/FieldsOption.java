package org.pybridge.spark;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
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
    ObjectReader reader =
        new ObjectMapper()
            .reader(DeserializationFeature.USE_LONG_FOR_INTS)
            .with(DeserializationFeature.ACCEPT_SINGLE_VALUE_AS_ARRAY)
            .with(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS);
    try {
      JsonNode fields = reader.readTree(json);
      fields.forEach(one -> ((ObjectNode) one).put("stacked", one.get("columns").isArray()));
      return new Selection(List.of(reader.treeToValue(fields, Field[].class)));
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException("Only sources.spark sets the option for fields.", e);
    }
  }
}
