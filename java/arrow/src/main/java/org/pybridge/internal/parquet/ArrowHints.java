package org.pybridge.internal.parquet;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import org.apache.arrow.flatbuf.Duration;
import org.apache.arrow.flatbuf.Field;
import org.apache.arrow.flatbuf.FixedSizeList;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.Schema;
import org.apache.arrow.flatbuf.Type;
import org.apache.parquet.format.KeyValue;

/**
 * Takes from the Arrow schema that many writers store in a footer what Parquet's own cannot say:
 * that a list has a fixed size, and a duration's unit. One that does not match the leaves was
 * copied from another file, and is ignored.
 */
final class ArrowHints {
  private static final String KEY = "ARROW:schema";
  private static final List<String> UNITS = List.of("s", "ms", "us", "ns");

  /** A null row takes the room of a full one, so larger lists are left to vary. */
  private static final long MOST_ITEMS = 1 << 24;

  private final List<Leaf> stored;
  private final List<Leaf> hinted = new ArrayList<>();

  /** Bounds the walk, since the offsets in a damaged schema may form a cycle. */
  private int nodesLeft;

  private ArrowHints(List<Leaf> stored) {
    this.stored = stored;
    nodesLeft = stored.stream().mapToInt(leaf -> leaf.path().size() + 2 * leaf.depth()).sum();
  }

  static List<Leaf> apply(List<Leaf> leaves, List<KeyValue> metadata) {
    for (KeyValue entry : metadata == null ? List.<KeyValue>of() : metadata) {
      if (entry.key.equals(KEY) && entry.value != null) {
        try {
          return new ArrowHints(leaves).read(entry.value);
        } catch (Damage | IllegalArgumentException | IndexOutOfBoundsException mismatch) {
          return leaves;
        }
      }
    }
    return leaves;
  }

  private List<Leaf> read(String encoded) {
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
      Leaf leaf = stored.get(hinted.size());
      require(sizes.size() == leaf.depth());
      hinted.add(
          new Leaf(
              leaf.path(),
              leaf.index(),
              typeOf(field, leaf.type()),
              leaf.physical(),
              leaf.length(),
              leaf.present(),
              sizes,
              leaf.defined()));
    }
  }

  private static int sizeOf(Field field, List<Integer> above) {
    FixedSizeList type = new FixedSizeList();
    require(field.type(type) != null && type.listSize() >= 0);
    long items = above.stream().mapToLong(size -> Math.max(size, 1)).reduce(1, (a, b) -> a * b);
    return items * type.listSize() > MOST_ITEMS ? -1 : type.listSize();
  }

  private static ValueType typeOf(Field field, ValueType stored) {
    Duration duration = new Duration();
    if (field.typeType() != Type.Duration
        || stored.kind() != ValueType.Kind.INT64
        || field.type(duration) == null) {
      return stored;
    }
    return new ValueType(stored.kind(), "duration[" + UNITS.get(duration.unit()) + "]", 0);
  }

  private static void require(boolean matches) {
    if (!matches) {
      throw new Damage("the Arrow schema is not this file's");
    }
  }
}
