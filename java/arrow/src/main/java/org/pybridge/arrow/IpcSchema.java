package org.pybridge.arrow;

import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.arrow.flatbuf.Decimal;
import org.apache.arrow.flatbuf.Endianness;
import org.apache.arrow.flatbuf.KeyValue;
import org.apache.arrow.flatbuf.Schema;
import org.apache.arrow.flatbuf.Type;
import org.apache.arrow.flatbuf.Union;
import org.apache.arrow.flatbuf.UnionMode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/**
 * A file's schema. Of a column that is not chosen it learns only how much of a message is that
 * column's, so Arrow Java need not know its type.
 */
final class IpcSchema {
  /**
   * How many of a message's entries belong to some columns.
   *
   * @param views arrays whose further buffers the message counts
   * @param unions arrays with one more buffer in messages from before Arrow 1.0
   */
  record Span(int nodes, int buffers, int views, int unions) {
    static final Span NONE = new Span(0, 0, 0, 0);

    Span plus(Span other) {
      return new Span(
          nodes + other.nodes, buffers + other.buffers, views + other.views, unions + other.unions);
    }
  }

  /** Arrow C++ writes no more than 64. */
  private static final int DEEPEST = 256;

  private final Schema schema;
  private final boolean swapped;
  private final List<String> names = new ArrayList<>();
  private final Set<Long> dictionaries = new HashSet<>();

  /** What lies before each column, and at last the whole. It stops at a type of a later Arrow. */
  private final List<Span> starts = new ArrayList<>(List.of(Span.NONE));

  /** Damaged metadata can refer to one field again and again. */
  private int fieldsLeft;

  IpcSchema(Schema schema) {
    this.schema = schema;
    ByteOrder order =
        switch (schema.endianness()) {
          case Endianness.Little -> ByteOrder.LITTLE_ENDIAN;
          case Endianness.Big -> ByteOrder.BIG_ENDIAN;
          default -> throw new Damage("the schema has an unknown byte order");
        };
    swapped = !order.equals(ByteOrder.nativeOrder());
    fieldsLeft = schema.getByteBuffer().limit() / Integer.BYTES;
    for (int i = 0; i < schema.fieldsLength(); i++) {
      names.add(Objects.requireNonNullElse(schema.fields(i).name(), ""));
      Span span = spanOf(schema.fields(i), 0);
      if (span != null && starts.size() == i + 1) {
        starts.add(starts.get(i).plus(span));
      }
    }
  }

  List<String> names() {
    return names;
  }

  /** Whether the file's numbers have the other byte order than this machine's. */
  boolean isSwapped() {
    return swapped;
  }

  boolean hasDictionary(long id) {
    return dictionaries.contains(id);
  }

  /** How many columns come before the first whose type is of a later Arrow. */
  int known() {
    return starts.size() - 1;
  }

  Span before(int column) {
    return starts.get(column);
  }

  /** Returns null unless every type is known. */
  Span whole() {
    return known() == names.size() ? before(known()) : null;
  }

  /** An extension type is given as its storage, with its name and settings in the metadata. */
  Field field(int column) {
    return convert(schema.fields(column));
  }

  /** Arrow's own conversion depends on which extension types the process has registered. */
  private static Field convert(org.apache.arrow.flatbuf.Field field) {
    Map<String, String> metadata = new HashMap<>();
    for (int i = 0; i < field.customMetadataLength(); i++) {
      KeyValue entry = field.customMetadata(i);
      if (entry.key() != null && entry.value() != null) {
        metadata.put(entry.key(), entry.value());
      }
    }
    DictionaryEncoding encoding = null;
    if (field.dictionary() != null) {
      org.apache.arrow.flatbuf.Int index = field.dictionary().indexType();
      encoding =
          new DictionaryEncoding(
              field.dictionary().id(),
              field.dictionary().isOrdered(),
              index == null ? null : new ArrowType.Int(index.bitWidth(), index.isSigned()));
    }
    List<Field> children = new ArrayList<>();
    for (int i = 0; i < field.childrenLength(); i++) {
      children.add(convert(field.children(i)));
    }
    return new Field(
        Objects.requireNonNullElse(field.name(), ""),
        new FieldType(field.nullable(), typeOf(field), encoding, metadata),
        children);
  }

  /** Arrow's own conversion refuses decimal32 and decimal64. */
  private static ArrowType typeOf(org.apache.arrow.flatbuf.Field field) {
    if (field.typeType() != Type.Decimal) {
      return ArrowType.getTypeForField(field);
    }
    Decimal decimal = (Decimal) field.type(new Decimal());
    return new ArrowType.Decimal(decimal.precision(), decimal.scale(), decimal.bitWidth());
  }

  /** Returns null if the field is of, or holds, a type of a later Arrow. */
  private Span spanOf(org.apache.arrow.flatbuf.Field field, int depth) {
    if (depth > DEEPEST || --fieldsLeft < 0) {
      throw new Damage("the schema's fields are nested without end");
    }
    Span span = ownSpanOf(field);
    for (int i = 0; i < field.childrenLength(); i++) {
      Span child = spanOf(field.children(i), depth + 1);
      span = span == null || child == null ? null : span.plus(child);
    }
    if (field.dictionary() == null) {
      return span;
    }
    dictionaries.add(field.dictionary().id());
    return span == null ? null : new Span(1, 2, 0, 0);
  }

  private static Span ownSpanOf(org.apache.arrow.flatbuf.Field field) {
    return switch (field.typeType()) {
      case Type.Null, Type.RunEndEncoded -> new Span(1, 0, 0, 0);
      case Type.Struct_, Type.FixedSizeList -> new Span(1, 1, 0, 0);
      case Type.Bool,
          Type.Int,
          Type.FloatingPoint,
          Type.Decimal,
          Type.Date,
          Type.Time,
          Type.Timestamp,
          Type.Duration,
          Type.Interval,
          Type.FixedSizeBinary,
          Type.List,
          Type.LargeList,
          Type.Map ->
          new Span(1, 2, 0, 0);
      case Type.Binary,
          Type.LargeBinary,
          Type.Utf8,
          Type.LargeUtf8,
          Type.ListView,
          Type.LargeListView ->
          new Span(1, 3, 0, 0);
      case Type.BinaryView, Type.Utf8View -> new Span(1, 2, 1, 0);
      case Type.Union ->
          new Span(1, ((Union) field.type(new Union())).mode() == UnionMode.Dense ? 2 : 1, 0, 1);
      default -> null;
    };
  }
}
