package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntFunction;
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
import org.pybridge.internal.arrow.ArrayLayout;
import org.pybridge.internal.arrow.ArrayType;
import org.pybridge.internal.arrow.ArrowLeaf;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.files.Damage;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.schema.ClassLabels;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.schema.FileSchema;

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

  /**
   * How much of a message is one field's.
   *
   * @param starts where each child starts within that
   */
  private record Node(Span whole, List<Span> starts, List<Node> children) {}

  /** Arrow C++ writes no more than 64. */
  private static final int DEEPEST = 256;

  private final Schema schema;
  private final boolean swapped;
  private final List<String> names = new ArrayList<>();
  private final Set<Long> dictionaries = new HashSet<>();

  /** What lies before each column, and at last the whole. It stops at a type of a later Arrow. */
  private final List<Span> starts = new ArrayList<>(List.of(Span.NONE));

  private final List<Node> nodes = new ArrayList<>();

  /** Damaged metadata can refer to one field again and again. */
  private int fieldsLeft;

  static IpcSchema read(IpcFile file) throws IOException {
    return file.checked(() -> new IpcSchema(file.readSchema()));
  }

  private IpcSchema(Schema schema) {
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
      Node node = nodeOf(schema.fields(i), 0);
      if (node != null && starts.size() == i + 1) {
        nodes.add(node);
        starts.add(starts.get(i).plus(node.whole()));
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

  void checkKnown(int column, InputFile path) throws IOException {
    if (column >= known()) {
      throw new IOException(
          "%s: The column \"%s\" has a type that Arrow 19 lacks, or the schema is damaged. Only the columns before it can be read."
              .formatted(path, names.get(known())));
    }
  }

  /** The leaves of a known column. */
  List<ArrowLeaf> leaves(int column) {
    return ArrowLeaf.of(field(column), column);
  }

  /** Equal for two schemas if their messages are read alike. */
  Object key() {
    List<Object> key = new ArrayList<>(List.of(swapped, names, labels()));
    for (int column = 0; column < known(); column++) {
      key.add(field(column));
    }
    return key;
  }

  /** An impossible type is damage, and is found now. */
  FileSchema<Stored> columns() {
    FileSchema<Stored> columns = new FileSchema<>();
    ClassLabels labels = labels();
    for (int column = 0; column < known(); column++) {
      for (ArrowLeaf leaf : leaves(column)) {
        try {
          Stored stored = stored(leaf, leaf.type());
          ColumnType type = stored.type().type();
          columns.add(
              leaf.names(),
              type.withElement(labels.noted(leaf.name(), type.element())),
              stored,
              true);
        } catch (DataException misfit) {
          columns.addFaulty(leaf.names(), misfit);
        }
      }
    }
    for (String name : names.subList(known(), names.size())) {
      columns.addFaulty(
          List.of(name),
          new DataException(
              row ->
                  "cannot be read: \"%s\" has a type that Arrow 19 lacks, or the schema is damaged. Only the columns before it can be read."
                      .formatted(names.get(known()))));
    }
    return columns;
  }

  private ClassLabels labels() {
    return ClassLabels.of(
        metadataOf(schema.customMetadataLength(), schema::customMetadata).get(ClassLabels.KEY));
  }

  /** Takes a leaf that has a layout. */
  Stored stored(ArrowLeaf leaf, ArrayType type) {
    ArrayLayout layout = leaf.layout();
    Node node = nodes.get(leaf.path().get(0));
    List<Span> before = new ArrayList<>(List.of(starts.get(leaf.path().get(0))));
    for (int child : leaf.path().subList(1, leaf.path().size())) {
      before.add(before.get(before.size() - 1).plus(node.starts().get(child)));
      node = node.children().get(child);
    }
    return new Stored(leaf, layout, before, type);
  }

  /** Returns null unless every type is known. */
  Span whole() {
    return known() == names.size() ? starts.get(known()) : null;
  }

  /** An extension type is given as its storage, with its name and settings in the metadata. */
  Field field(int column) {
    return convert(schema.fields(column));
  }

  /** Arrow's own conversion depends on which extension types the process has registered. */
  private static Field convert(org.apache.arrow.flatbuf.Field field) {
    Map<String, String> metadata = metadataOf(field.customMetadataLength(), field::customMetadata);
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

  static Map<String, String> metadataOf(int count, IntFunction<KeyValue> entries) {
    Map<String, String> metadata = new HashMap<>();
    for (int i = 0; i < count; i++) {
      KeyValue entry = entries.apply(i);
      if (entry.key() != null && entry.value() != null) {
        metadata.put(entry.key(), entry.value());
      }
    }
    return metadata;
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
  private Node nodeOf(org.apache.arrow.flatbuf.Field field, int depth) {
    if (depth > DEEPEST || --fieldsLeft < 0) {
      throw new Damage("the schema's fields are nested without end");
    }
    Span span = ownSpanOf(field);
    List<Span> childStarts = new ArrayList<>();
    List<Node> children = new ArrayList<>();
    for (int i = 0; i < field.childrenLength(); i++) {
      Node child = nodeOf(field.children(i), depth + 1);
      childStarts.add(span);
      children.add(child);
      span = span == null || child == null ? null : span.plus(child.whole());
    }
    if (field.dictionary() != null) {
      dictionaries.add(field.dictionary().id());
      span = span == null ? null : new Span(1, 2, 0, 0);
    }
    return span == null ? null : new Node(span, childStarts, children);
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
