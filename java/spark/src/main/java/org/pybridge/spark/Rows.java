package org.pybridge.spark;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Utf8;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Reading;

/**
 * Gathers Spark's rows until they make a record batch, and views them as columns.
 *
 * <p>An {@code UnsafeRow} starts with its head: a bit for each null, and then a word for each
 * column. The heads are copied side by side, so a plain number needs no work of its own: its column
 * is a strided view of them. Every other column has a builder.
 */
final class Rows implements AutoCloseable {
  /** A column that is not in the heads. */
  private record Built(Reading reading, SparkColumn column, ColumnBuilder values) {}

  private final WritePlan plan;
  private final LongFunction<String> rowName;
  private final int nullBytes;
  private final int headBytes;
  private final Buffer heads;

  /** For each of the schema's columns, the rows in which it is null. */
  private final BitSet[] nulls;

  private final List<Built> built = new ArrayList<>();
  private UnsafeProjection toUnsafe;
  private int size;

  /** The rows that have been cleared. */
  private long before;

  /** {@code rowName} names a row in an error, by its number among all that were ever added. */
  Rows(WritePlan plan, LongFunction<String> rowName, Workspace space) {
    this.plan = plan;
    this.rowName = rowName;
    nulls = new BitSet[plan.input.fields().length];
    Arrays.setAll(nulls, ordinal -> new BitSet());
    nullBytes = UnsafeRow.calculateBitSetWidthInBytes(nulls.length);
    headBytes = nullBytes + nulls.length * Long.BYTES;
    heads = space.allocate(headBytes);
    plan.columns.forEach(
        (reading, column) -> {
          if (!column.isPlain()) {
            ColumnType type = column.type().withElement(reading.element());
            built.add(new Built(reading, column, ColumnBuilder.of(type, space)));
          }
        });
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
    for (Built one : built) {
      try {
        collect(row, one.column(), one.values());
      } catch (DataException e) {
        throw e.in(one.reading().title(), nameOf(size));
      }
    }
    size++;
  }

  int size() {
    return size;
  }

  /** The memory that the rows take. */
  long bytes() {
    long bytes = (long) size * headBytes;
    for (Built one : built) {
      bytes += one.values().bytes();
    }
    return bytes;
  }

  /** They are valid until the rows change. */
  Map<Reading, Column> columns() {
    Map<Reading, Column> columns = new HashMap<>();
    for (Built one : built) {
      try {
        Column column = one.values().view();
        Utf8.check(column); // Spark's strings may hold any bytes.
        columns.put(one.reading(), column);
      } catch (DataException e) {
        throw e.in(one.reading().title(), nameOf(e.index));
      }
    }
    for (Reading reading : plan.columns.keySet()) {
      int ordinal = plan.columns.get(reading).ordinal();
      long first = heads.address() + nullBytes + (long) ordinal * Long.BYTES;
      DType dtype = reading.element().dtype();
      columns.computeIfAbsent(
          reading,
          plain -> new Column.Numbers(dtype, size, first, headBytes, nulls[ordinal], null));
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
    Arrays.stream(nulls).forEach(BitSet::clear);
    built.forEach(one -> one.values().clear());
  }

  @Override
  public void close() {
    heads.close();
    built.forEach(one -> one.values().close());
  }

  private static void collect(UnsafeRow row, SparkColumn column, ColumnBuilder values) {
    List<SparkColumn.Step> path = column.path();
    UnsafeRow holder = row;
    for (int depth = 0; !holder.isNullAt(path.get(depth).ordinal()); depth++) {
      int ordinal = path.get(depth).ordinal();
      if (depth == path.size() - 1) {
        UnsafeValues.add(holder, ordinal, column.sparkType(), column.part(), values);
        return;
      }
      holder = holder.getStruct(ordinal, path.get(depth + 1).width());
    }
    values.addNull();
  }

  private UnsafeRow unsafe(InternalRow row) {
    if (toUnsafe == null) {
      toUnsafe = UnsafeProjection.create(plan.input);
    }
    return toUnsafe.apply(row);
  }
}
