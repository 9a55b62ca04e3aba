package org.pybridge.internal.parquet;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import org.apache.parquet.column.values.ValuesReader;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element.Kind;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.schema.WideNumbers;

/** Makes a leaf's stored values those of its column, and finds those that cannot arrive. */
final class LeafValues {
  private static final long JULIAN_DAY_OF_1970 = 2_440_588;
  private static final long MICROS_A_DAY = 86_400_000_000L;

  final ParquetLeaf leaf;
  private final Kind kind;

  /**
   * Decimals that int64 does not hold, which are errors only once a row has them. Until {@link
   * #check}, the one with the index i stands in a column as {@code Long.MIN_VALUE + i}. Those that
   * could be taken for such a mark are here too.
   */
  private final List<BigDecimal> unfit = new ArrayList<>();

  /** Whether its numbers are wanted as text. */
  final boolean digits;

  LeafValues(ParquetLeaf leaf, boolean digits) {
    this.leaf = leaf;
    this.digits = digits;
    kind = leaf.type().kind();
  }

  /** Whether they are text or binary. */
  boolean areBytes() {
    return kind.dtype == null;
  }

  /** The bytes of a value if a plain page has it just as a tensor does, else 0. */
  int storedWidth() {
    if (digits) {
      return 0;
    }
    return switch (kind) {
      case INT32, INT64, UINT64, FLOAT16, FLOAT32, FLOAT64 ->
          ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN) ? Casts.width(kind.dtype) : 0;
      default -> 0;
    };
  }

  /** Adds values from one of parquet-java's decoders. */
  void read(ValuesReader reader, int count, ColumnBuilder to) {
    if (areBytes()) {
      for (int i = 0; i < count; i++) {
        byte[] value = reader.readBytes().getBytesUnsafe();
        to.addBytes(value, 0, value.length);
      }
      return;
    } else if (digits) {
      for (int i = 0; i < count; i++) {
        to.add(
            leaf.type().isDecimal()
                ? decimal(reader).toString()
                : WideNumbers.digits(next(reader), kind));
      }
      return;
    }
    int width = Casts.width(kind.dtype);
    long out = to.extend(count);
    for (int i = 0; i < count; i++, out += width) {
      Copies.put(next(reader), width, out);
    }
  }

  /**
   * Throws at the first number that cannot arrive as {@code mixed}, or if that is null, as it is.
   */
  void check(Column.Numbers numbers, DType mixed) {
    boolean all =
        kind == Kind.UINT64
            || leaf.earliest() != Long.MIN_VALUE
            || !unfit.isEmpty()
            || mixed != null;
    for (long i = 0; all && i < numbers.size(); i++) {
      if (numbers.nulls() != null && numbers.nulls().get((int) i)) {
        continue;
      }
      long bits = Copies.get(numbers.at(i), (int) numbers.stride());
      try {
        if (bits < Long.MIN_VALUE + unfit.size()) {
          bits = Casts.whole(unfit.get((int) (bits - Long.MIN_VALUE)));
          RawMemory.putLong(numbers.at(i), bits);
        }
        check(kind == Kind.UINT8 ? bits & 0xff : bits, mixed);
      } catch (DataException bad) {
        throw bad.at(numbers, i);
      }
    }
  }

  private void check(long bits, DType mixed) {
    if (kind == Kind.UINT64) {
      WideNumbers.uint64(bits);
    } else if (bits < leaf.earliest()) {
      throw new DataException(
          "a time from before 1900 in Spark's LEGACY calendar, which differs from the usual one,",
          "Write it with Spark 3.1 or later and the rebase modes CORRECTED, or read it with"
              + " sources.spark().");
    }
    if (mixed != null) {
      Casts.cast(bits, kind.dtype, mixed);
    }
  }

  /** The bits of the next value. */
  private long next(ValuesReader reader) {
    return switch (kind) {
      case BOOL -> reader.readBoolean() ? 1 : 0;
      case INT8 -> within(reader.readInteger(), Byte.MIN_VALUE, Byte.MAX_VALUE);
      case INT16 -> within(reader.readInteger(), Short.MIN_VALUE, Short.MAX_VALUE);
      case INT32 -> reader.readInteger();
      // Writers in Java extend the sign of an unsigned byte or short.
      case UINT8 -> within(reader.readInteger(), Byte.MIN_VALUE, 0xff) & 0xff;
      case UINT16 -> within(reader.readInteger(), Short.MIN_VALUE, 0xffff) & 0xffff;
      case UINT32 -> Integer.toUnsignedLong(reader.readInteger());
      case INT64, UINT64 -> reader.readLong();
      case FLOAT16 -> littleEndian(reader).getShort();
      case FLOAT32 -> Float.floatToRawIntBits(reader.readFloat());
      case FLOAT64 -> Double.doubleToRawLongBits(reader.readDouble());
      case DECIMAL -> Double.doubleToRawLongBits(decimal(reader).doubleValue());
      case WHOLE_DECIMAL -> whole(decimal(reader));
      case INT96 -> micros(littleEndian(reader));
      default -> throw new AssertionError(kind);
    };
  }

  private int within(int value, int least, int most) {
    if (value < least || value > most) {
      throw DataException.corrupt("it is %s, and has the value %d", leaf.type(), value);
    }
    return value;
  }

  private long whole(BigDecimal value) {
    long exact;
    try {
      exact = value.longValueExact();
    } catch (ArithmeticException e) {
      exact = Long.MIN_VALUE;
    }
    if (exact > Long.MIN_VALUE + Integer.MAX_VALUE) {
      return exact;
    }
    unfit.add(value);
    return Long.MIN_VALUE + unfit.size() - 1;
  }

  private BigDecimal decimal(ValuesReader reader) {
    int scale = leaf.type().scale();
    return switch (leaf.physical()) {
      case INT32 -> BigDecimal.valueOf(reader.readInteger(), scale);
      case INT64 -> BigDecimal.valueOf(reader.readLong(), scale);
      default -> WideNumbers.decimal(reader.readBytes().getBytesUnsafe(), scale);
    };
  }

  /** An INT96 has the nanoseconds of its day, and then the Julian day. */
  private static long micros(ByteBuffer stored) {
    long ofDay = Math.floorDiv(stored.getLong(), 1000);
    long day = stored.getInt() - JULIAN_DAY_OF_1970;
    return Math.addExact(Math.multiplyExact(day, MICROS_A_DAY), ofDay);
  }

  private static ByteBuffer littleEndian(ValuesReader reader) {
    return reader.readBytes().toByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
  }
}
