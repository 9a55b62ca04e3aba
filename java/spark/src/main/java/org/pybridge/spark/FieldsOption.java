package org.pybridge.spark;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.module.SimpleModule;
import java.io.IOException;
import java.util.List;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Vocabulary;

/** Reads the {@code fields} of {@code sources.spark}, which Python has checked and sent as JSON. */
final class FieldsOption {
  /** A vocabulary is its bytes in Base64. */
  private static final class Packed extends JsonDeserializer<Vocabulary> {
    @Override
    public Vocabulary deserialize(JsonParser in, DeserializationContext context)
        throws IOException {
      return Vocabulary.of(in.getBinaryValue());
    }
  }

  private FieldsOption() {}

  /** Null selects every column. */
  static Selection parse(String json) {
    if (json == null) {
      return Selection.ALL;
    }
    ObjectReader reader =
        new ObjectMapper()
            .registerModule(new SimpleModule().addDeserializer(Vocabulary.class, new Packed()))
            .readerFor(Field[].class)
            .with(DeserializationFeature.USE_LONG_FOR_INTS)
            .with(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS);
    try {
      return new Selection(List.of(reader.<Field[]>readValue(json)));
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException("Only sources.spark sets the option for fields.", e);
    }
  }
}
