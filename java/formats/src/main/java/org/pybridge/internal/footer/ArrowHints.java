package org.pybridge.internal.footer;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.arrow.flatbuf.Duration;
import org.apache.arrow.flatbuf.Field;
import org.apache.arrow.flatbuf.FixedSizeList;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.Schema;
import org.apache.arrow.flatbuf.Type;
import org.pybridge.internal.files.Damage;
import org.pybridge.internal.files.Json;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;

/**
 * Takes from the Arrow schema that many writers store in a footer what Parquet's own cannot say:
 * that a list has a fixed size, a tensor's shape, and a duration's unit. One that does not match
 * the leaves was copied from another file, and is ignored.
 */
final class ArrowHints {
  static final String KEY = "ARROW:schema";
  private static final List<String> UNITS = List.of("s", "ms", "us", "ns");

  /** A null row takes the room of a full one, so larger lists are left to vary. */
  private static final long MOST_ITEMS = 1 << 24;

  private final List<ParquetLeaf> stored;
  private final List<ParquetLeaf> hinted = new ArrayList<>();

  /** Bounds the walk, since the offsets in a damaged schema may form a cycle. */
  private int nodesLeft;

  private ArrowHints(List<ParquetLeaf> stored) {
    this.stored = stored;
    nodesLeft = stored.stream().mapToInt(leaf -> leaf.path().size() + 2 * leaf.depth()).sum();
  }

  /** {@code encoded} is the value of {@link #KEY}, or null. */
  static List<ParquetLeaf> apply(List<ParquetLeaf> leaves, String encoded) {
    try {
      return encoded == null ? leaves : new ArrowHints(leaves).read(encoded);
    } catch (Damage | IllegalArgumentException | IndexOutOfBoundsException mismatch) {
      return leaves;
    }
  }

  private List<ParquetLeaf> read(String encoded) {
    ByteBuffer bytes = ByteBuffer.wrap(Base64.getDecoder().decode(encoded));
    // A message starts with its length, and since Arrow 0.15 with a marker before that.
    bytes.position(bytes.getInt(0) == -1 ? 2 * Integer.BYTES : Integer.BYTES);
    Schema schema = new Schema();
    require(Message.getRootAsMessage(bytes).header(schema) != null);
    for (int i = 0; i < schema.fieldsLength(); i++) {
      Field field = schema.fields(i);
      require(hinted.size() < stored.size());
      require(stored.get(hinted.size()).path().get(0).equals(field.name()));
      visit(field, List.of());
    }
    require(hinted.size() == stored.size());
    return hinted;
  }

  private void visit(Field field, List<Integer> above) {
    require(nodesLeft-- > 0);
    int first = hinted.size();
    List<Integer> sizes =
        switch (field.typeType()) {
          case Type.FixedSizeList -> Leaves.append(above, sizeOf(field, above));
          case Type.List, Type.LargeList, Type.ListView, Type.LargeListView, Type.Map ->
              Leaves.append(above, -1);
          default -> above;
        };
    for (int i = 0; i < field.childrenLength(); i++) {
      visit(field.children(i), sizes);
    }
    if (field.childrenLength() == 0) {
      ParquetLeaf leaf = stored.get(hinted.size());
      require(sizes.size() == leaf.depth());
      hinted.add(leaf.as(new ColumnType(typeOf(field, leaf.type()), sizes, ""), leaf.earliest()));
    }
    Map<String, String> metadata = new HashMap<>();
    for (int i = 0; i < field.customMetadataLength(); i++) {
      metadata.put(field.customMetadata(i).key(), field.customMetadata(i).value());
    }
    if ("arrow.fixed_shape_tensor".equals(metadata.get("ARROW:extension:name"))) {
      Object settings = Json.parse(String.valueOf(metadata.get("ARROW:extension:metadata")));
      hinted
          .subList(first, hinted.size())
          .replaceAll(leaf -> leaf.as(inTensor(leaf.type(), settings)));
    }
  }

  /** A tensor gives its storage, which is its elements in order only if no axes are permuted. */
  private static Element inTensor(Element items, Object settings) {
    if (Json.member(settings, "permutation") instanceof List<?> order
        && !order.equals(IntStream.range(0, order.size()).boxed().toList())) {
      return Element.refused("a tensor with the permutation " + order);
    }
    return items.noted(items.note() + "in tensors of " + Json.member(settings, "shape"));
  }

  private static int sizeOf(Field field, List<Integer> above) {
    FixedSizeList type = new FixedSizeList();
    require(field.type(type) != null && type.listSize() >= 0);
    long items = above.stream().mapToLong(size -> Math.max(size, 1)).reduce(1, (a, b) -> a * b);
    return items * type.listSize() > MOST_ITEMS ? -1 : type.listSize();
  }

  private static Element typeOf(Field field, Element stored) {
    Duration duration = new Duration();
    if (field.typeType() != Type.Duration
        || stored.kind() != Element.Kind.INT64
        || field.type(duration) == null) {
      return stored;
    }
    return duration.unit() < 0 || duration.unit() >= UNITS.size()
        ? Element.refused("a duration of an unknown unit")
        : Element.time("duration[" + UNITS.get(duration.unit()) + "]", Long.SIZE);
  }

  private static void require(boolean matches) {
    if (!matches) {
      throw new Damage("the Arrow schema is not this file's");
    }
  }
}
