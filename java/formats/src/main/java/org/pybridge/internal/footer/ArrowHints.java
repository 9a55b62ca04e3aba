package org.pybridge.internal.footer;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.Schema;
import org.pybridge.internal.arrow.ArrayLayout;
import org.pybridge.internal.arrow.ArrowSchema;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.schema.FileSchema;

/**
 * Takes from the Arrow schema that many writers store in a footer what Parquet's own cannot say:
 * that a list has a fixed size, a tensor's shape, and a duration's unit. One that does not match
 * the leaves was copied from another file, and is ignored.
 */
final class ArrowHints {
  /** A null row takes the room of a full one, so larger lists are left to vary. */
  private static final long MOST_ITEMS = 1 << 24;

  private ArrowHints() {}

  static List<ParquetLeaf> apply(List<ParquetLeaf> leaves, Map<String, String> metadata) {
    String encoded = metadata.get("ARROW:schema");
    ArrowSchema schema = encoded == null ? null : parse(encoded);
    if (schema == null) {
      return leaves;
    }
    List<String> names = leaves.stream().map(leaf -> leaf.path().get(0)).distinct().toList();
    if (!names.equals(schema.names.stream().distinct().toList())) {
      return leaves;
    }
    Map<List<String>, ArrayLayout> layouts = new HashMap<>();
    schema.leaves.forEach(leaf -> layouts.put(leaf.path(), leaf.layout()));
    return leaves.stream().map(leaf -> hinted(leaf, layouts.get(leaf.path()))).toList();
  }

  private static ArrowSchema parse(String encoded) {
    try {
      ByteBuffer bytes = ByteBuffer.wrap(Base64.getDecoder().decode(encoded));
      // A message starts with its length, and since Arrow 0.15 with a marker before that.
      bytes.position(bytes.getInt(0) == -1 ? 2 * Integer.BYTES : Integer.BYTES);
      return new ArrowSchema((Schema) Message.getRootAsMessage(bytes).header(new Schema()));
    } catch (RuntimeException damaged) {
      return null;
    }
  }

  private static ParquetLeaf hinted(ParquetLeaf leaf, ArrayLayout outermost) {
    Element element = leaf.type();
    List<Integer> sizes = new ArrayList<>();
    long items = 1;
    for (ArrayLayout layout = outermost; layout != null; layout = layout.child()) {
      boolean fixed = layout.kind() == ArrayLayout.Kind.FIXED_LISTS;
      if (layout.kind().isList()) {
        boolean kept = fixed && items * layout.width() <= MOST_ITEMS;
        sizes.add(kept ? layout.width() : ColumnType.ANY);
        items *= kept ? Math.max(layout.width(), 1) : 1;
      }
      Element own = layout.element();
      if (fixed && layout.tensor() != null) {
        // A tensor gives its storage, which is its elements in order only if no axes are permuted.
        element =
            layout.tensor().isPermuted()
                ? FileSchema.unsupported("a tensor with the permutation " + layout.tensor().order())
                : element.noted(element.note() + "in tensors of " + layout.tensor().stored());
      } else if (own != null
          && element.kind() == Element.Kind.INT64
          && (own.unit().startsWith("duration") || own.kind() == Element.Kind.REFUSED)) {
        element = own.noted(element.note());
      }
    }
    return outermost == null || sizes.size() != leaf.depth()
        ? leaf
        : leaf.as(new ColumnType(element, sizes, ""), leaf.earliest());
  }
}
