package org.pybridge.internal.arrow;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Element.Kind;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.schema.WideNumbers;

/** Converts numbers, booleans and times. Each array has its own element, since files may differ. */
final class ArrowNumbers {
  private ArrowNumbers() {}

  /** Writes the values {@code step} bytes apart, from a byte of the buffer on. */
  static Column.Numbers write(Runs values, DType dtype, Buffer home, long from, long step) {
    Runs runs = values.resolved();
    long out = home.address() + from;
    boolean asStored = true;
    for (ArrowArray array : runs.arrays()) {
      asStored &=
          array == null
              || (isAsWanted(array, dtype) && array.layout.element().kind() != Kind.UINT64);
    }
    if (asStored) {
      Gather.copy(runs, Casts.width(dtype), out, step);
    } else {
      convert(runs, dtype, out, step);
    }
    return new Column.Numbers(dtype, runs.total(), out, step, runs.nulls(), home);
  }

  /** Returns null unless the one run's array has the values as they are wanted. */
  static Column view(Runs run, DType dtype) {
    ArrowArray array = run.array(0);
    if (array == null || !array.isDirect() || !isAsWanted(array, dtype)) {
      return null;
    }
    long start = run.start(0);
    for (long i = 0; array.layout.element().kind() == Kind.UINT64 && i < run.total(); i++) {
      if (!array.isNull(start + i)) {
        WideNumbers.uint64(array.whole(start + i));
      }
    }
    int width = array.layout.width();
    // Part of a buffer would keep all the rest alive.
    Buffer home = run.total() == array.length ? array.buffers.get(1).home() : null;
    BitSet nulls = array.validity == 0 ? null : nullsOf(array, start, (int) run.total());
    return new Column.Numbers(dtype, run.total(), array.data + start * width, width, nulls, home);
  }

  /** The exact digits of each value of resolved runs, or null for a null. */
  static List<String> digits(Runs runs) {
    List<String> all = new ArrayList<>();
    for (int run = 0; run < runs.count(); run++) {
      ArrowArray array = runs.array(run);
      for (long i = runs.start(run), end = i + runs.length(run); i < end; i++) {
        all.add(array == null ? null : digits(array, i));
      }
    }
    return all;
  }

  private static String digits(ArrowArray array, long index) {
    Kind kind = array.layout.element().kind();
    return array.layout.element().isDecimal()
        ? decimal(array, index).toString()
        : WideNumbers.digits(
            kind == Kind.UINT64 ? array.whole(index) : bits(kind, array, index), kind);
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
  private static boolean isAsWanted(ArrowArray array, DType dtype) {
    Element own = array.layout.element();
    return own != null
        && own.dtype() == dtype
        && dtype != DType.BOOL
        && !own.isDecimal()
        && !array.swapped
        && array.layout.width() == Casts.width(dtype);
  }

  private static void convert(Runs runs, DType dtype, long out, long step) {
    int width = Casts.width(dtype);
    for (int run = 0; run < runs.count(); out += runs.length(run++) * step) {
      ArrowArray array = runs.array(run);
      if (array == null) {
        continue;
      }
      Kind kind = array.layout.element().readAs(dtype).kind();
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
      case UINT64 -> WideNumbers.uint64(array.whole(index));
      case DECIMAL -> Double.doubleToRawLongBits(decimal(array, index).doubleValue());
      case WHOLE_DECIMAL -> Casts.whole(decimal(array, index));
      default -> array.whole(index);
    };
  }

  private static BigDecimal decimal(ArrowArray array, long index) {
    int scale = array.layout.element().scale();
    return array.layout.width() <= Long.BYTES
        ? BigDecimal.valueOf(array.whole(index), scale)
        : WideNumbers.decimal(array.bigEndian(index), scale);
  }
}
