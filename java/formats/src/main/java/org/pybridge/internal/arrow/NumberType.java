package org.pybridge.internal.arrow;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.List;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Element.Kind;

/**
 * Numbers, booleans and times. Each array is converted from its own element, which may differ from
 * file to file.
 */
public record NumberType(Element element, DType dtype) implements ArrayType {
  static NumberType of(Field field) {
    ArrowType type = field.getType();
    if ((Extension.isBool8(field) && !type.equals(new ArrowType.Int(8, true)))
        || (Extension.isBfloat16(field)
            && !type.equals(new ArrowType.FixedSizeBinary(Short.BYTES)))) {
      throw Extension.misfit(field);
    }
    Element element = elementOf(field);
    return new NumberType(element, element.kind().dtype);
  }

  static Element elementOf(Field field) {
    ArrowType type = field.getType();
    if (Extension.isBool8(field)) {
      return Element.of(Kind.BOOL8);
    } else if (Extension.isBfloat16(field)) {
      return Element.of(Kind.BFLOAT16);
    } else if (type instanceof ArrowType.Int whole) {
      return Element.integer(whole.getBitWidth(), whole.getIsSigned());
    } else if (type instanceof ArrowType.FloatingPoint real) {
      return Element.of(
          switch (real.getPrecision()) {
            case HALF -> Kind.FLOAT16;
            case SINGLE -> Kind.FLOAT32;
            case DOUBLE -> Kind.FLOAT64;
          });
    } else if (type instanceof ArrowType.Decimal decimal) {
      return Element.decimal(decimal.getScale());
    } else if (type instanceof ArrowType.Date date) {
      return date.getUnit() == DateUnit.DAY
          ? Element.time("date", 32)
          : Element.time("date[ms]", 64);
    } else if (type instanceof ArrowType.Time time) {
      return time("time", time.getUnit(), time.getBitWidth());
    } else if (type instanceof ArrowType.Timestamp timestamp) {
      String zone = timestamp.getTimezone();
      return time("timestamp", timestamp.getUnit(), 64).zoned(zone != null && !zone.isEmpty());
    } else if (type instanceof ArrowType.Duration duration) {
      return time("duration", duration.getUnit(), 64);
    }
    return Element.of(type instanceof ArrowType.Bool ? Kind.BOOL : Kind.NULL);
  }

  @Override
  public ColumnType type() {
    return ColumnType.of(element);
  }

  @Override
  public ArrayType reading(List<Integer> sizes, DType wanted) {
    return new NumberType(element, wanted);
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

  /** Writes the values {@code step} bytes apart, from a byte of the buffer on. */
  Column.Numbers write(Runs values, Buffer home, long from, long step) {
    Runs runs = values.resolved();
    long out = home.address() + from;
    boolean asStored = true;
    for (ArrowArray array : runs.arrays) {
      asStored &=
          array == null || (isAsWanted(array) && array.layout.element().kind() != Kind.UINT64);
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
    if (array == null || !array.isDirect() || !isAsWanted(array)) {
      return null;
    }
    long start = run.start(0);
    for (long i = start;
        array.layout.element().kind() == Kind.UINT64 && i < start + run.total;
        i++) {
      if (!array.isNull(i)) {
        signed(array.whole(i));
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

  /** Whether the array has the very bits of the dtype, if they are in range. */
  private boolean isAsWanted(ArrowArray array) {
    Element own = array.layout.element();
    return own != null
        && own.kind().dtype == dtype
        && dtype != DType.BOOL
        && !own.isDecimal()
        && !array.swapped
        && array.layout.width() == Casts.width(dtype);
  }

  private void convert(Runs runs, long out, long step) {
    int width = Casts.width(dtype);
    for (int run = 0; run < runs.count; out += runs.length(run++) * step) {
      ArrowArray array = runs.array(run);
      if (array == null) {
        continue;
      }
      Kind kind = array.layout.element().kind();
      if (array.layout.element().isDecimal()) {
        kind = Casts.isFloat(dtype) ? Kind.DECIMAL : Kind.WHOLE_DECIMAL;
      }
      for (long i = 0, start = runs.start(run), count = runs.length(run); i < count; i++) {
        long bits = bits(kind, array, start + i);
        Copies.put(
            kind.dtype == dtype ? bits : Casts.cast(bits, kind.dtype, dtype),
            width,
            out + i * step);
      }
    }
  }

  /** A value as the kind's own dtype stores it. */
  private static long bits(Kind kind, ArrowArray array, long index) {
    return switch (kind) {
      case BOOL -> ArrowArray.bit(array.data, index) ? 1 : 0;
      case BOOL8 -> array.whole(index) == 0 ? 0 : 1;
      case UINT8, UINT16, UINT32 -> array.unsigned(index);
      case UINT64 -> signed(array.whole(index));
      case DECIMAL -> Double.doubleToRawLongBits(decimal(array, index).doubleValue());
      case WHOLE_DECIMAL -> Casts.whole(decimal(array, index));
      default -> array.whole(index);
    };
  }

  private static BigDecimal decimal(ArrowArray array, long index) {
    int scale = array.layout.element().scale();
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

  private static long signed(long value) {
    if (value < 0) {
      throw new DataException(
          row ->
              "has the uint64 %s in %s, and int64 ends at %d. View it as int64 to keep the bits, or cast it to float64."
                  .formatted(Long.toUnsignedString(value), row, Long.MAX_VALUE));
    }
    return value;
  }

  private static Element time(String kind, TimeUnit unit, int bits) {
    String name =
        switch (unit) {
          case SECOND -> "s";
          case MILLISECOND -> "ms";
          case MICROSECOND -> "us";
          case NANOSECOND -> "ns";
        };
    return Element.time(kind + "[" + name + "]", bits);
  }
}
