package org.pybridge.internal.arrow;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.ArrowType.ExtensionType;
import org.apache.arrow.vector.types.pojo.Field;

/** The extension types that mean something else than their storage does. */
final class Extension {
  /** A class of its own, since it takes long to load and few files need it. */
  private static final class Json {
    static final ObjectMapper MAPPER = new ObjectMapper();
  }

  private Extension() {}

  /** Returns "" for a field of no extension type. */
  static String nameOf(Field field) {
    return field.getMetadata().getOrDefault(ExtensionType.EXTENSION_METADATA_KEY_NAME, "");
  }

  static boolean isBool8(Field field) {
    return nameOf(field).equals("arrow.bool8");
  }

  /** Arrow has no such type, so the Spark writer stores it as two bytes. */
  static boolean isBfloat16(Field field) {
    return nameOf(field).equals("pybridge.bfloat16");
  }

  static boolean isTensor(Field field) {
    return nameOf(field).equals("arrow.fixed_shape_tensor");
  }

  /** Hugging Face's Array2D to Array5D, which are stored as lists of lists. */
  static boolean isArrayNd(Field field) {
    String name = nameOf(field);
    return name.startsWith("datasets.features.") && name.endsWith("DExtensionType");
  }

  static boolean isVariableTensor(Field field) {
    return nameOf(field).equals("arrow.variable_shape_tensor");
  }

  /** The type of a fixed_shape_tensor whose lists have {@code size} items. */
  static TensorType tensor(Field field, int size, ValueType items) {
    JsonNode settings = settingsOf(field);
    List<Integer> stored = sizes(field, settings.path("shape"));
    List<Integer> inOrder = IntStream.range(0, stored.size()).boxed().toList();
    JsonNode permutation = settings.path("permutation");
    boolean absent =
        !settings.hasNonNull("permutation") || (permutation.isArray() && permutation.isEmpty());
    TensorType type = new TensorType(items, stored, absent ? inOrder : sizes(field, permutation));
    if (stored.stream().mapToDouble(one -> one).reduce(1, (a, b) -> a * b) != size
        || !type.order().stream().sorted().toList().equals(inOrder)
        || (type.isPermuted() && !(items instanceof NumberType))) {
      throw misfit(field);
    }
    return type;
  }

  static List<Integer> arrayNdShape(Field field) {
    JsonNode shape = settingsOf(field).path(0);
    if (shape.path(0).isNull()) {
      throw Flaw.of(
          row ->
              "has arrays of the shape %s, whose first size varies. Pad them to one shape, or flatten them to lists."
                  .formatted(shape));
    }
    return sizes(field, shape);
  }

  static Flaw misfit(Field field) {
    return Flaw.malformed(
        row ->
            "%s with the settings %s cannot be stored as (%s)"
                .formatted(nameOf(field), textOf(field), field));
  }

  private static List<Integer> sizes(Field field, JsonNode array) {
    if (!array.isArray()) {
      throw misfit(field);
    }
    List<Integer> sizes = new ArrayList<>();
    for (JsonNode size : array) {
      if (!size.isInt() || size.intValue() < 0) {
        throw misfit(field);
      }
      sizes.add(size.intValue());
    }
    return sizes;
  }

  private static JsonNode settingsOf(Field field) {
    try {
      return Json.MAPPER.readTree(textOf(field));
    } catch (JsonProcessingException e) {
      throw misfit(field);
    }
  }

  private static String textOf(Field field) {
    return field.getMetadata().getOrDefault(ExtensionType.EXTENSION_METADATA_KEY_METADATA, "");
  }
}
