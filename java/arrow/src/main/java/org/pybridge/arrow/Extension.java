package org.pybridge.arrow;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.ArrowType.ExtensionType;
import org.apache.arrow.vector.types.pojo.Field;

/** The extension types that mean something else than their storage does. */
final class Extension {
  private static final ObjectMapper JSON = new ObjectMapper();

  private Extension() {}

  /** Returns "" for a field of no extension type. */
  static String nameOf(Field field) {
    return field.getMetadata().getOrDefault(ExtensionType.EXTENSION_METADATA_KEY_NAME, "");
  }

  static boolean isBool8(Field field) {
    return nameOf(field).equals("arrow.bool8");
  }

  static boolean isTensor(Field field) {
    return nameOf(field).equals("arrow.fixed_shape_tensor");
  }

  /** Hugging Face's Array2D to Array5D, which are stored as lists of lists. */
  static boolean isArrayNd(Field field) {
    String name = nameOf(field);
    return name.startsWith("datasets.features.") && name.endsWith("DExtensionType");
  }

  /** Adds the dimensions of a fixed_shape_tensor whose lists have {@code size} elements. */
  static void addTensorAxes(Column column, Field field, int size, Axes axes) {
    JsonNode settings = settingsOf(column, field);
    int[] stored = sizes(column, field, settings.path("shape"));
    int[] inOrder = IntStream.range(0, stored.length).toArray();
    JsonNode permutation = settings.path("permutation");
    boolean absent =
        !settings.hasNonNull("permutation") || (permutation.isArray() && permutation.isEmpty());
    int[] order = absent ? inOrder : sizes(column, field, permutation);
    if (Arrays.stream(stored).asDoubleStream().reduce(1, (a, b) -> a * b) != size
        || !Arrays.equals(Arrays.stream(order).sorted().toArray(), inOrder)) {
      throw misfit(column, field);
    }
    axes.add(stored, order);
  }

  static int[] arrayNdShape(Column column, Field field) {
    JsonNode shape = settingsOf(column, field).path(0);
    if (shape.path(0).isNull()) {
      throw column.refusal(
          "has arrays of the shape %s, whose first size varies. Pad them to one shape, or flatten them to lists."
              .formatted(shape));
    }
    return sizes(column, field, shape);
  }

  static IllegalArgumentException misfit(Column column, Field field) {
    return column.malformed(
        "%s with the settings %s cannot be stored as (%s)"
            .formatted(nameOf(field), textOf(field), field));
  }

  private static int[] sizes(Column column, Field field, JsonNode array) {
    if (!array.isArray()) {
      throw misfit(column, field);
    }
    int[] sizes = new int[array.size()];
    for (int i = 0; i < sizes.length; i++) {
      sizes[i] = array.get(i).intValue();
      if (!array.get(i).isInt() || sizes[i] < 0) {
        throw misfit(column, field);
      }
    }
    return sizes;
  }

  private static JsonNode settingsOf(Column column, Field field) {
    try {
      return JSON.readTree(textOf(field));
    } catch (JsonProcessingException e) {
      throw misfit(column, field);
    }
  }

  private static String textOf(Field field) {
    return field.getMetadata().getOrDefault(ExtensionType.EXTENSION_METADATA_KEY_METADATA, "");
  }
}
