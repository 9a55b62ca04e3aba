package org.pybridge.internal.arrow;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.Locale;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.pybridge.DType;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.rows.Buffer;
import org.pybridge.internal.rows.Casts;
import org.pybridge.internal.rows.Column;
import org.pybridge.internal.rows.Copies;
import org.pybridge.internal.rows.Misfit;

/**
 * Numbers, booleans and times.
 *
 * @param name has a time's unit and a decimal's scale, so that types which differ in them differ
 */
public record NumberType(String name, DType dtype, Stored stored, int scale) implements ValueType {
  /** How stored values become those of the dtype. */
  enum Stored {
    SAME,
    BIT,
    /** Any byte but 0 is true, and torch takes only 1. */
    BOOL8,
    /** The dtype is twice as wide. */
    UNSIGNED,
    /** The same bits, if they are below 2^63. */
    UINT64,
    DECIMAL,
    WHOLE_DECIMAL
  }

  static NumberType of(Field field) {
    ArrowType type = field.getType();
    if (Extension.isBool8(field)) {
      if (!type.equals(new ArrowType.Int(8, true))) {
        throw Extension.misfit(field);
      }
      return new NumberType("bool8", DType.BOOL, Stored.BOOL8, 0);
    } else if (Extension.isBfloat16(field)) {
      if (!type.equals(new ArrowType.FixedSizeBinary(Short.BYTES))) {
        throw Extension.misfit(field);
      }
      return same(DType.BFLOAT16);
    } else if (type instanceof ArrowType.Int whole) {
      return ofWhole(whole.getBitWidth(), whole.getIsSigned());
    } else if (type instanceof ArrowType.FloatingPoint real) {
      return same(
          switch (real.getPrecision()) {
            case HALF -> DType.FLOAT16;
            case SINGLE -> DType.FLOAT32;
            case DOUBLE -> DType.FLOAT64;
          });
    } else if (type instanceof ArrowType.Decimal decimal) {
      int scale = decimal.getScale();
      return new NumberType("decimal of scale " + scale, DType.FLOAT64, Stored.DECIMAL, scale);
    } else if (type instanceof ArrowType.Date date) {
      return time("date", date.getUnit(), date.getUnit().name().equals("DAY") ? 32 : 64);
    } else if (type instanceof ArrowType.Time time) {
      return time("time", time.getUnit(), time.getBitWidth());
    } else if (type instanceof ArrowType.Timestamp timestamp) {
      return time("timestamp", timestamp.getUnit(), 64);
    } else if (type instanceof ArrowType.Duration duration) {
      return time("duration", duration.getUnit(), 64);
    }
    return new NumberType("bool", DType.BOOL, Stored.BIT, 0);
  }

  @Override
  public Column take(Runs values, Room room) {
    Column view = room.mayView() && values.count == 1 ? view(values) : null;
    if (view != null) {
      return view;
    }
    int width = Casts.width(dtype);
    return write(values, room.allocate(values.total, width), 0, width);
  }

  @Override
  public String toString() {
    return name;
  }

  /** Writes the values {@code step} bytes apart, from a byte of the buffer on. */
  Column.Numbers write(Runs values, Buffer home, long from, long step) {
    Runs runs = values.resolved();
    long out = home.address() + from;
    boolean asStored = stored == Stored.SAME;
    for (ArrowArray array : runs.arrays) {
      asStored &= array == null || !array.swapped;
    }
    if (asStored) {
      Gather.copy(runs, Casts.width(dtype), out, step);
    } else {
      convert(runs, out, step);
    }
    return new Column.Numbers(dtype, runs.total, out, step, runs.nulls(), home);
  }

  /** Returns null unless the array has the values as they are wanted. */
  private Column view(Runs run) {
    ArrowArray array = run.array(0);
    if (array == null
        || !array.isDirect()
        || array.swapped
        || (stored != Stored.SAME && stored != Stored.UINT64)) {
      return null;
    }
    long start = run.start(0);
    for (long i = start; stored == Stored.UINT64 && i < start + run.total; i++) {
      if (!array.isNull(i)) {
        bits(array, i);
      }
    }
    int width = array.layout.width();
    // Part of a buffer would keep all the rest alive.
    Buffer home = run.total == array.length ? array.buffers.get(1).home() : null;
    BitSet nulls = array.validity == 0 ? null : nullsOf(array, start, (int) run.total);
    return new Column.Numbers(dtype, run.total, array.data + start * width, width, nulls, home);
  }

  private static BitSet nullsOf(ArrowArray array, long start, int count) {
    int skipped = (int) (start % Byte.SIZE);
    byte[] bytes = new byte[(int) (((long) skipped + count + 7) / Byte.SIZE)];
    RawMemory.copyOut(array.validity + start / Byte.SIZE, bytes, 0, bytes.length);
    BitSet nulls = BitSet.valueOf(bytes).get(skipped, skipped + count);
    nulls.flip(0, count);
    return nulls.isEmpty() ? null : nulls;
  }

  private void convert(Runs runs, long out, long step) {
    int width = Casts.width(dtype);
    for (int run = 0; run < runs.count; out += runs.length(run++) * step) {
      ArrowArray array = runs.array(run);
      long start = runs.start(run);
      for (long i = 0, count = array == null ? 0 : runs.length(run); i < count; i++) {
        Copies.put(bits(array, start + i), width, out + i * step);
      }
    }
  }

  private long bits(ArrowArray array, long index) {
    return switch (stored) {
      case SAME -> array.whole(index);
      case BIT -> ArrowArray.bit(array.data, index) ? 1 : 0;
      case BOOL8 -> array.whole(index) == 0 ? 0 : 1;
      case UNSIGNED -> array.unsigned(index);
      case UINT64 -> signed(array.whole(index));
      case DECIMAL -> Double.doubleToRawLongBits(decimal(array, index).doubleValue());
      case WHOLE_DECIMAL -> exactly(decimal(array, index));
    };
  }

  private BigDecimal decimal(ArrowArray array, long index) {
    if (array.layout.width() <= Long.BYTES) {
      return BigDecimal.valueOf(array.whole(index), scale);
    }
    byte[] bytes = array.bigEndian(index);
    long low = ByteBuffer.wrap(bytes).getLong(bytes.length - Long.BYTES);
    for (int i = 0; i < bytes.length - Long.BYTES; i++) {
      if (bytes[i] != low >> 63) {
        return new BigDecimal(new BigInteger(bytes), scale);
      }
    }
    return BigDecimal.valueOf(low, scale);
  }

  private static long exactly(BigDecimal value) {
    try {
      return Casts.whole(value);
    } catch (Misfit misfit) {
      throw Flaw.of(misfit::predicate);
    }
  }

  private static long signed(long value) {
    if (value < 0) {
      throw Flaw.of(
          row ->
              "has the uint64 %s in %s, and int64 ends at %d. View it as int64 to keep the bits, or cast it to float64."
                  .formatted(Long.toUnsignedString(value), row, Long.MAX_VALUE));
    }
    return value;
  }

  private static NumberType ofWhole(int bits, boolean signed) {
    return switch (bits) {
      case 8 -> same(signed ? DType.INT8 : DType.UINT8);
      case 16 ->
          signed ? same(DType.INT16) : new NumberType("uint16", DType.INT32, Stored.UNSIGNED, 0);
      case 32 ->
          signed ? same(DType.INT32) : new NumberType("uint32", DType.INT64, Stored.UNSIGNED, 0);
      default ->
          signed ? same(DType.INT64) : new NumberType("uint64", DType.INT64, Stored.UINT64, 0);
    };
  }

  private static NumberType same(DType dtype) {
    return new NumberType(Casts.name(dtype), dtype, Stored.SAME, 0);
  }

  private static NumberType time(String kind, Enum<?> unit, int bits) {
    String name = kind + " in " + unit.name().toLowerCase(Locale.ROOT) + "s";
    return new NumberType(name, bits == 32 ? DType.INT32 : DType.INT64, Stored.SAME, 0);
  }
}
