package org.pybridge.internal.arrow;

import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.ArrowType.ExtensionType;
import org.apache.arrow.vector.types.pojo.Field;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.files.Json;

/** The extension types that mean something else than their storage does. */
final class Extension {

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

  /** Those whose storage would pass for a struct's members. */
  static boolean isRefused(Field field) {
    return nameOf(field).equals("arrow.variable_shape_tensor")
        || nameOf(field).endsWith("parquet.variant");
  }

  /** The type of a fixed_shape_tensor whose lists have {@code size} items. */
  static TensorType tensor(Field field, int size, ArrayType items) {
    Object settings = Json.parse(textOf(field));
    List<Integer> stored = sizes(field, Json.member(settings, "shape"));
    List<Integer> inOrder = IntStream.range(0, stored.size()).boxed().toList();
    Object permutation = Json.member(settings, "permutation");
    boolean absent =
        permutation == null || permutation.equals("null") || permutation.equals(List.of());
    TensorType type = new TensorType(items, stored, absent ? inOrder : sizes(field, permutation));
    if (stored.stream().mapToDouble(one -> one).reduce(1, (a, b) -> a * b) != size
        || !type.order().stream().sorted().toList().equals(inOrder)
        || (type.isPermuted() && !(items instanceof NumberType))) {
      throw misfit(field);
    }
    return type;
  }

  static List<Integer> arrayNdShape(Field field) {
    Object shape =
        Json.parse(textOf(field)) instanceof List<?> settings && !settings.isEmpty()
            ? settings.get(0)
            : null;
    if (shape instanceof List<?> sizes && sizes.indexOf("null") == 0) {
      throw new DataException(
          row ->
              "has arrays of the shape %s, whose first size varies. Pad them to one shape, or flatten them to lists."
                  .formatted(shape));
    }
    return sizes(field, shape);
  }

  static DataException misfit(Field field) {
    return DataException.malformed(
        row ->
            "%s with the settings %s cannot be stored as (%s)"
                .formatted(nameOf(field), textOf(field), field));
  }

  private static List<Integer> sizes(Field field, Object array) {
    if (!(array instanceof List<?> sizes
        && sizes.stream().allMatch(one -> one instanceof Integer size && size >= 0))) {
      throw misfit(field);
    }
    return sizes.stream().map(Integer.class::cast).toList();
  }

  private static String textOf(Field field) {
    return field.getMetadata().getOrDefault(ExtensionType.EXTENSION_METADATA_KEY_METADATA, "");
  }
}
