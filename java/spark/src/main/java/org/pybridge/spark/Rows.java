package org.pybridge.spark;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.Platform;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Reading;

/**
 * Gathers Spark's rows until they make a record batch, and views them as columns.
 *
 * <p>An {@code UnsafeRow} starts with its head: a bit for each null, and then a word for each
 * column. The heads are copied side by side, so a plain number needs no work of its own: its column
 * is a strided view of them. Every other column has a {@link ColumnCollector}.
 */
final class Rows implements AutoCloseable {
  private final StructType schema;
  private final List<SparkLeaf> leaves;
  private final LongFunction<String> rowName;
  private final int nullBytes;
  private final int headBytes;
  private final Buffer heads;

  /** For each of the schema's columns, the rows in which it is null. */
  private final BitSet[] nulls;

  private final List<SparkLeaf> collected = new ArrayList<>();
  private final List<ColumnCollector> collectors = new ArrayList<>();
  private UnsafeProjection toUnsafe;
  private int size;

  /** The rows that have been cleared. */
  private long before;

  /** {@code rowName} names a row in an error, by its number among all that were ever added. */
  Rows(StructType schema, List<SparkLeaf> leaves, LongFunction<String> rowName, Workspace space) {
    this.schema = schema;
    this.leaves = leaves;
    this.rowName = rowName;
    nulls = new BitSet[schema.fields().length];
    for (int i = 0; i < nulls.length; i++) {
      nulls[i] = new BitSet();
    }
    nullBytes = UnsafeRow.calculateBitSetWidthInBytes(nulls.length);
    headBytes = nullBytes + nulls.length * Long.BYTES;
    heads = space.allocate(headBytes);
    for (SparkLeaf leaf : leaves) {
      if (typeInHead(leaf) == null) {
        collected.add(leaf);
        collectors.add(ColumnCollector.of(leaf.type(), leaf, space));
      }
    }
  }

  void add(InternalRow given) {
    UnsafeRow row = given instanceof UnsafeRow ready ? ready : unsafe(given);
    long used = (long) size * headBytes;
    heads.ensure(used + headBytes, used);
    long head = heads.address() + used;
    Platform.copyMemory(row.getBaseObject(), row.getBaseOffset(), null, head, headBytes);
    for (int at = 0; at < nullBytes; at += Long.BYTES) {
      for (long bits = Platform.getLong(null, head + at); bits != 0; bits &= bits - 1) {
        nulls[at * Byte.SIZE + Long.numberOfTrailingZeros(bits)].set(size);
      }
    }
    for (int i = 0; i < collectors.size(); i++) {
      collect(row, collected.get(i), collectors.get(i));
    }
    size++;
  }

  int size() {
    return size;
  }

  /** The memory that the rows take. */
  long bytes() {
    long bytes = (long) size * headBytes;
    for (int i = 0; i < collectors.size(); i++) {
      bytes += collectors.get(i).bytes();
    }
    return bytes;
  }

  /** In the order of the leaves. They are valid until the rows change. */
  Map<Reading, Column> columns() {
    Map<Reading, Column> columns = new LinkedHashMap<>();
    int next = 0;
    for (SparkLeaf leaf : leaves) {
      DType dtype = typeInHead(leaf);
      int ordinal = leaf.path().get(0).ordinal();
      long first = heads.address() + nullBytes + (long) ordinal * Long.BYTES;
      columns.put(
          leaf.reading(),
          dtype == null
              ? collectors.get(next++).column()
              : new Column.Numbers(dtype, size, first, headBytes, nulls[ordinal], null));
    }
    return columns;
  }

  /** Names one of the rows that are here now. */
  String nameOf(long row) {
    return rowName.apply(before + row);
  }

  void clear() {
    before += size;
    size = 0;
    for (BitSet column : nulls) {
      column.clear();
    }
    collectors.forEach(ColumnCollector::clear);
  }

  @Override
  public void close() {
    heads.close();
    collectors.forEach(ColumnCollector::close);
  }

  private void collect(UnsafeRow row, SparkLeaf leaf, ColumnCollector collector) {
    List<SparkLeaf.Step> path = leaf.path();
    UnsafeRow holder = row;
    for (int depth = 0; !holder.isNullAt(path.get(depth).ordinal()); depth++) {
      int ordinal = path.get(depth).ordinal();
      if (depth == path.size() - 1) {
        try {
          collector.add(holder, ordinal);
        } catch (DataException misfit) {
          throw misfit.in(leaf.reading().title(), nameOf(size));
        }
        return;
      }
      holder = holder.getStruct(ordinal, path.get(depth + 1).width());
    }
    collector.addNull();
  }

  private UnsafeRow unsafe(InternalRow row) {
    if (toUnsafe == null) {
      toUnsafe = UnsafeProjection.create(schema);
    }
    return toUnsafe.apply(row);
  }

  /** Null unless a row's head has the leaf's value. */
  private static DType typeInHead(SparkLeaf leaf) {
    return leaf.path().size() == 1 ? SparkLeaf.plainType(leaf.type()) : null;
  }
}
