package org.pybridge.internal.arrow;

import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntFunction;
import org.apache.arrow.flatbuf.Endianness;
import org.apache.arrow.flatbuf.Field;
import org.apache.arrow.flatbuf.KeyValue;
import org.apache.arrow.flatbuf.Schema;
import org.apache.arrow.flatbuf.Type;
import org.pybridge.internal.arrow.ArrayLayout.Kind;
import org.pybridge.internal.arrow.ArrayLayout.Span;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.schema.FileSchema;

/**
 * The leaves of a schema, from an IPC file, a Parquet footer or an Arrow Java reader. Arrow Java's
 * own parser refuses narrow decimals and later types, and depends on which extension types the
 * process has registered.
 *
 * <p>Flatbuffers are decoded as they are accessed, so damage may show as any runtime exception.
 */
public final class ArrowSchema {
  /** Arrow C++ writes no more than 64. */
  private static final int DEEPEST = 256;

  public final List<String> names = new ArrayList<>();

  public final List<ArrowLeaf> leaves = new ArrayList<>();

  public final Set<Long> dictionaries = new HashSet<>();
  public final Map<String, String> metadata;

  /** Whether the numbers have the other byte order than this machine's. */
  public final boolean swapped;

  private Span next = Span.NONE;

  /** The first column with a type of a later Arrow, behind which nothing can be found; or null. */
  private String unknown;

  /** Damaged metadata can refer to one field again and again. */
  private int fieldsLeft;

  public ArrowSchema(Schema schema) {
    if (schema.endianness() != Endianness.Little && schema.endianness() != Endianness.Big) {
      throw DataException.corrupt("the schema has an unknown byte order");
    }
    swapped =
        (schema.endianness() == Endianness.Big)
            != ByteOrder.nativeOrder().equals(ByteOrder.BIG_ENDIAN);
    metadata = metadata(schema.customMetadataLength(), schema::customMetadata);
    fieldsLeft = schema.getByteBuffer().limit() / Integer.BYTES;
    for (int i = 0; i < schema.fieldsLength(); i++) {
      names.add(Objects.requireNonNullElse(schema.fields(i).name(), ""));
      List<ArrowLeaf> own = leavesOf(schema.fields(i), List.of(names.get(i)), false, 0);
      if (unknown != null) {
        String fault =
            "cannot be read: \"%s\" has a type that Arrow 19 lacks, or the schema is damaged. Only"
                + " the columns before it can be read.";
        own.replaceAll(leaf -> leaf.refused(fault.formatted(unknown)));
      }
      leaves.addAll(own);
    }
  }

  public static Map<String, String> metadata(int count, IntFunction<KeyValue> entries) {
    Map<String, String> metadata = new HashMap<>();
    for (int i = 0; i < count; i++) {
      KeyValue entry = entries.apply(i);
      if (entry.key() != null && entry.value() != null) {
        metadata.put(entry.key(), entry.value());
      }
    }
    return metadata;
  }

  /** What a record batch has in all, or null unless every type is known. */
  public Span whole() {
    return unknown == null ? next : null;
  }

  public FileSchema<ArrowLeaf> columns() {
    FileSchema<ArrowLeaf> columns = new FileSchema<>(metadata.get(FileSchema.FEATURES));
    leaves.forEach(leaf -> columns.add(leaf.path(), leaf.type(), leaf, true));
    return columns;
  }

  /** {@code isEntry} says that the field is a map's struct, whose members are named by place. */
  private List<ArrowLeaf> leavesOf(Field field, List<String> path, boolean isEntry, int depth) {
    if (depth > DEEPEST || --fieldsLeft < 0) {
      throw DataException.corrupt("the schema's fields are nested without end");
    }
    ArrayLayout own = ArrowTypes.layoutOf(field);
    Kind kind = own.kind();
    int children = field.childrenLength();
    if (own.width() < 0
        || children < 0
        || (kind.isList() ? children != 1 : own.element() != null && children != 0)) {
      throw DataException.corrupt("the schema has an impossible type in \"%s\"", path.get(0));
    }
    unknown = unknown == null && kind == Kind.UNKNOWN ? path.get(0) : unknown;
    Span start = next;
    next = start.plus(kind);
    List<ArrowLeaf> found = new ArrayList<>();
    for (int i = 0; i < children; i++) {
      Field child = field.children(i);
      List<String> inner = new ArrayList<>(path);
      if (kind == Kind.STRUCT) {
        inner.add(
            isEntry && i < 2
                ? List.of("key", "value").get(i)
                : Objects.requireNonNullElse(child.name(), ""));
      }
      for (ArrowLeaf leaf : leavesOf(child, inner, field.typeType() == Type.Map, depth + 1)) {
        found.add(leaf.in(own.with(leaf.layout(), start, null)));
      }
    }
    Extension extension = Extension.of(field);
    boolean encoded = field.dictionary() != null;
    if (found.isEmpty() || !(kind.isList() || kind == Kind.STRUCT)) {
      found.clear();
      found.add(new ArrowLeaf(path, own.with(null, encoded ? Span.NONE : start, null), null, null));
    }
    if (kind.compareTo(Kind.LIST_VIEWS) >= 0
        || extension.isRefused()
        || (own.element() == null && (encoded || children == 0))) {
      found.replaceAll(leaf -> leaf.refused(extension.unsupported()));
    }
    found.replaceAll(extension::apply);
    if (encoded) {
      // The values are in messages of their own.
      ArrayLayout indices = ArrowTypes.indicesOf(field);
      long id = field.dictionary().id();
      dictionaries.add(id);
      next = start.plus(indices.kind());
      found.replaceAll(
          leaf ->
              new ArrowLeaf(
                  leaf.path(), indices.with(leaf.layout(), start, null), id, leaf.fault()));
    }
    return found;
  }
}
