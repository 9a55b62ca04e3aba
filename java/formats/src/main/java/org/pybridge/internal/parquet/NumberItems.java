package org.pybridge.internal.parquet;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.parquet.column.values.ValuesReader;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.files.Damage;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Element.Kind;

/** Numbers or booleans, side by side in their dtype. */
class NumberItems extends Items {
  private static final long JULIAN_DAY_OF_1970 = 2_440_588;
  private static final long MICROS_A_DAY = 86_400_000_000L;

  private final Element type;
  private final int width;
  private final Workspace space;
  private Buffer buffer;

  NumberItems(Element type, Workspace space) {
    this.type = type;
    this.space = space;
    width = Casts.width(type.kind().dtype);
  }

  /** The bytes of a value if a plain page has it just as a tensor does, else 0. */
  static int storedWidth(ParquetLeaf leaf) {
    return switch (leaf.type().kind()) {
      case INT32, INT64, UINT64, FLOAT16, FLOAT32, FLOAT64 ->
          ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN)
              ? Casts.width(leaf.type().kind().dtype)
              : 0;
      default -> 0;
    };
  }

  @Override
  void reserve(long more) {
    if (buffer == null) {
      buffer = space.allocate(more * width);
    }
    buffer.ensure((size + more) * width, size * width);
  }

  /** Adds values that need no change. */
  void copy(long from, int count) {
    RawMemory.copy(from, append(count), (long) count * width);
  }

  void addBooleans(int[] bits, int count) {
    long to = append(count);
    for (int i = 0; i < count; i++) {
      RawMemory.putByte(to + i, (byte) (bits[i] & 1));
    }
  }

  @Override
  void read(ValuesReader reader, ParquetLeaf leaf, int count) {
    long to = append(count);
    for (int i = 0; i < count; i++, to += width) {
      put(to, next(reader, leaf));
    }
  }

  @Override
  void gatherChecked(Items dictionary, int[] ids, int count) {
    long from = ((NumberItems) dictionary).buffer.address();
    long to = append(count);
    if (width == Long.BYTES) {
      for (int i = 0; i < count; i++) {
        RawMemory.putLong(to + 8L * i, RawMemory.getLong(from + 8L * ids[i]));
      }
    } else if (width == Integer.BYTES) {
      for (int i = 0; i < count; i++) {
        RawMemory.putInt(to + 4L * i, RawMemory.getInt(from + 4L * ids[i]));
      }
    } else {
      for (int i = 0; i < count; i++) {
        put(to + (long) width * i, get(from + (long) width * ids[i]));
      }
    }
  }

  @Override
  void repeat(String value, int count) {
    long number = Long.parseLong(value);
    long to = append(count);
    for (int i = 0; i < count; i++, to += width) {
      put(to, number);
    }
  }

  @Override
  void extend(int count) {
    append(count);
  }

  @Override
  void move(long from, long to) {
    put(buffer.address() + to * width, get(buffer.address() + from * width));
  }

  @Override
  void blank(long index, long before) {
    put(buffer.address() + index * width, 0);
  }

  @Override
  Column finish() {
    for (long i = 0; type.kind() == Kind.UINT64 && i < size; i++) {
      long value = RawMemory.getLong(buffer.address() + i * width);
      if (value < 0) {
        misfitAt = i;
        throw new DataException(
            "the uint64 " + Long.toUnsignedString(value) + ", which is beyond int64,",
            "Write it as int64 to keep the bits, or leave it out of fields.");
      }
    }
    for (long i = 0; earliest != Long.MIN_VALUE && i < size; i++) {
      long at = buffer.address() + i * width;
      if (get(at) < earliest) {
        misfitAt = i;
        throw new DataException(
            "a time from before 1900 in Spark's LEGACY calendar, which differs from the usual one,",
            "Write it with Spark 3.1 or later and the rebase modes CORRECTED, or read it with"
                + " sources.spark().");
      }
    }
    return Column.Numbers.in(buffer, type.kind().dtype, size, nulls);
  }

  @Override
  public void close() {
    if (buffer != null) {
      buffer.close();
    }
  }

  /** Returns the address of that many new items. */
  final long append(int count) {
    reserve(count);
    size += count;
    return buffer.address() + (size - count) * width;
  }

  /** The bits of the next value. */
  private long next(ValuesReader reader, ParquetLeaf leaf) {
    return switch (type.kind()) {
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
      case DECIMAL -> Double.doubleToRawLongBits(decimal(reader, leaf).doubleValue());
      case INT96 -> micros(littleEndian(reader));
      case BOOL8, BFLOAT16, MIXED, WHOLE_DECIMAL, TEXT, BINARY, NULL, REFUSED ->
          throw new AssertionError(type);
    };
  }

  private int within(int value, int least, int most) {
    if (value < least || value > most) {
      throw new Damage("it is %s, and has the value %d", type, value);
    }
    return value;
  }

  final BigDecimal decimal(ValuesReader reader, ParquetLeaf leaf) {
    return switch (leaf.physical()) {
      case INT32 -> BigDecimal.valueOf(reader.readInteger(), type.scale());
      case INT64 -> BigDecimal.valueOf(reader.readLong(), type.scale());
      default -> new BigDecimal(new BigInteger(reader.readBytes().getBytesUnsafe()), type.scale());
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

  private long get(long address) {
    return switch (width) {
      case Long.BYTES -> RawMemory.getLong(address);
      case Integer.BYTES -> RawMemory.getInt(address);
      case Short.BYTES -> RawMemory.getShort(address);
      default -> RawMemory.getByte(address);
    };
  }

  private void put(long address, long bits) {
    switch (width) {
      case Long.BYTES -> RawMemory.putLong(address, bits);
      case Integer.BYTES -> RawMemory.putInt(address, (int) bits);
      case Short.BYTES -> RawMemory.putShort(address, (short) bits);
      default -> RawMemory.putByte(address, (byte) bits);
    }
  }
}
