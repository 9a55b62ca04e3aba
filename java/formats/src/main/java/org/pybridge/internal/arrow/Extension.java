package org.pybridge.internal.arrow;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.arrow.flatbuf.Field;
import org.pybridge.internal.arrow.ArrayLayout.Axes;
import org.pybridge.internal.arrow.ArrayLayout.Kind;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.files.Json;

/** A field's extension type, whose name is "" if it has none. Most mean what their storage does. */
record Extension(Field field, String name, String settings) {
  static Extension of(Field field) {
    Map<String, String> metadata =
        ArrowSchema.metadata(field.customMetadataLength(), field::customMetadata);
    return new Extension(
        field,
        metadata.getOrDefault("ARROW:extension:name", ""),
        metadata.getOrDefault("ARROW:extension:metadata", ""));
  }

  /** Those whose storage would pass for a struct's members. */
  boolean isRefused() {
    return name.equals("arrow.variable_shape_tensor") || name.endsWith("parquet.variant");
  }

  /** The fault of a column that has this field. */
  String unsupported() {
    return "has an unsupported type (%s%s). Leave it out, or cast it to numbers, text or lists of those."
        .formatted(name.isEmpty() ? "" : name + ", stored as ", ArrowTypes.spelling(field));
  }

  /** Takes a leaf whose outermost array is this field's. */
  ArrowLeaf apply(ArrowLeaf leaf) {
    ArrayLayout stored = leaf.layout();
    if (name.equals("arrow.bool8")) {
      return retyped(leaf, Element.integer(8, true).equals(stored.element()), Element.Kind.BOOL8);
    } else if (name.equals("pybridge.bfloat16")) {
      // Arrow has no such type, so the Spark writer stores it as two bytes.
      boolean fits = stored.kind() == Kind.FIXED_BYTES && stored.width() == 2;
      return retyped(leaf, fits, Element.Kind.BFLOAT16);
    } else if (name.equals("arrow.fixed_shape_tensor")) {
      return tensor(leaf, Json.parse(settings));
    } else if (name.startsWith("datasets.features.") && name.endsWith("DExtensionType")) {
      return arrayNd(leaf, Json.parse(settings).path(0));
    }
    return leaf;
  }

  private ArrowLeaf retyped(ArrowLeaf leaf, boolean fits, Element.Kind kind) {
    ArrayLayout numbers = ArrayLayout.of(Kind.NUMBERS, leaf.layout().width(), Element.of(kind));
    return fits ? leaf.in(numbers.with(null, leaf.layout().start(), null)) : malformed(leaf);
  }

  private ArrowLeaf tensor(ArrowLeaf leaf, JsonNode json) {
    ArrayLayout lists = leaf.layout();
    Axes plain = Axes.inOrder(sizes(json.path("shape")));
    JsonNode order = json.path("permutation");
    boolean absent = !json.hasNonNull("permutation") || (order.isArray() && order.isEmpty());
    Axes axes = absent ? plain : new Axes(plain.stored(), sizes(order));
    ColumnType type = leaf.type();
    boolean fits =
        lists.kind() == Kind.FIXED_LISTS
            && !axes.stored().contains(-1)
            && axes.stored().stream().mapToDouble(one -> one).reduce(1, (a, b) -> a * b)
                == lists.width()
            && axes.order().stream().sorted().toList().equals(plain.order())
            && (!axes.isPermuted() || (type.sizes().size() == 1 && type.element().dtype() != null));
    return (fits ? leaf : malformed(leaf)).in(lists.with(lists.child(), lists.start(), axes));
  }

  /** Hugging Face's Array2D to Array5D, which are stored as lists of lists. */
  private ArrowLeaf arrayNd(ArrowLeaf leaf, JsonNode shape) {
    if (shape.path(0).isNull()) {
      return leaf.refused(
          "has arrays of the shape %s, whose first size varies. Pad them to one shape, or flatten them to lists."
              .formatted(shape));
    }
    ArrayLayout sized = shape.isEmpty() ? null : sized(leaf.layout(), sizes(shape));
    return sized == null ? malformed(leaf) : leaf.in(sized);
  }

  /** Returns null unless it has just one level of lists for each size. */
  private static ArrayLayout sized(ArrayLayout lists, List<Integer> sizes) {
    if (sizes.isEmpty()) {
      return lists.child() == null || lists.kind().isEncoded() ? lists : null;
    }
    boolean fits = lists.kind() == Kind.LISTS && lists.child() != null && sizes.get(0) >= 0;
    ArrayLayout items = fits ? sized(lists.child(), sizes.subList(1, sizes.size())) : null;
    return items == null
        ? null
        : lists.with(items, lists.start(), Axes.inOrder(sizes.subList(0, 1)));
  }

  /** Gives -1 for whatever is no size. */
  private static List<Integer> sizes(JsonNode array) {
    List<Integer> sizes = new ArrayList<>();
    array.forEach(one -> sizes.add(one.isInt() ? Math.max(one.intValue(), -1) : -1));
    return array.isArray() ? sizes : List.of(-1);
  }

  private ArrowLeaf malformed(ArrowLeaf leaf) {
    return leaf.refused(
        "is malformed: %s with the settings %s cannot be stored as %s. Check the code that wrote it."
            .formatted(name, settings, ArrowTypes.spelling(field)));
  }
}
