package org.pybridge.internal.arrow;

import java.nio.ByteOrder;
import java.util.List;
import org.pybridge.internal.arrow.ArrayLayout.Kind;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.memory.RawMemory;

/**
 * The memory of one array, which its maker keeps valid. It never changes, so threads may share it.
 *
 * <p>The constructor checks that the buffers hold the array's length. Offsets, views and indices
 * are checked as they are read: that costs nothing for rows that are not, and still holds if a
 * mapped file changes.
 */
public final class ArrowArray {
  /**
   * One buffer.
   *
   * @param home what holds it, if a batch may take that over; else null
   */
  public record Memory(long address, long bytes, Buffer home) {
    public static final Memory NONE = new Memory(0, 0, null);
  }

  /** A dictionary's values: an array, after those of an earlier version that it adds to. */
  public static final class Entries {
    public static final Entries EMPTY = new Entries();

    final ArrowArray values;

    /** The number of earlier values. */
    final long start;

    private final Entries earlier;
    private final int depth;

    /** A much earlier version, chosen as in a skew-binary list, so that a search is logarithmic. */
    private final Entries jump;

    private Entries() {
      values = null;
      start = depth = 0;
      earlier = jump = this;
    }

    private Entries(Entries earlier, ArrowArray values) {
      this.values = values;
      this.earlier = earlier;
      start = earlier.size();
      depth = earlier.depth + 1;
      Entries far = earlier.jump;
      jump = earlier.depth - far.depth == far.depth - far.jump.depth ? far.jump : earlier;
    }

    public Entries plus(ArrowArray more) {
      return new Entries(this, more);
    }

    long size() {
      return values == null ? 0 : start + values.length;
    }

    /** The version that added a value. */
    Entries partOf(long index) {
      Entries part = this;
      while (index < part.start) {
        part = index < part.jump.start ? part.jump : part.earlier;
      }
      return part;
    }
  }

  /** For a count of nulls that the writer did not give. */
  public static final int UNCOUNTED = -1;

  /** Up to this many bytes lie in their view. */
  private static final int INLINE = 12;

  private static final ArrayLayout UINT8 =
      ArrayLayout.of(Kind.NUMBERS, 1, Element.integer(8, false));

  /** The bytes of views, which lie in many buffers, are numbered by their addresses. */
  private static final Memory ANYWHERE = new Memory(0, Long.MAX_VALUE, null);

  private static final boolean LITTLE = ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN);

  final ArrayLayout layout;
  final long length;

  /** The address of the bitmap, or 0 if no value is null. */
  final long validity;

  /** The address of the values, offsets, views or indices. */
  final long data;

  final List<Memory> buffers;

  /** A struct's member, or the items of lists, which for text and binary are bytes. */
  final ArrowArray child;

  final Entries dictionary;

  /** Whether numbers have the other byte order than this machine's. */
  final boolean swapped;

  /** The width of a number that {@link #read} reads, and what a long has beyond that. */
  private final int wordBytes;

  private final int spareBits;

  /**
   * Throws a finding of corruption if a buffer or the child is too short.
   *
   * @param column names it in errors
   * @param child null unless it is a list or a struct
   * @param dictionary null unless it is encoded
   */
  public ArrowArray(
      String column,
      ArrayLayout layout,
      long length,
      long nulls,
      List<Memory> buffers,
      ArrowArray child,
      Entries dictionary,
      boolean swapped) {
    this.layout = layout;
    this.length = length;
    this.buffers = buffers;
    this.child =
        switch (layout.kind()) {
          case BYTES -> bytes(buffers.get(2));
          case FIXED_BYTES -> bytes(buffers.get(1));
          case VIEWS -> bytes(ANYWHERE);
          default -> child;
        };
    this.dictionary = dictionary;
    this.swapped = swapped;
    wordBytes = layout.kind() == Kind.VIEWS ? Integer.BYTES : layout.width();
    spareBits = Long.SIZE - Byte.SIZE * wordBytes;
    data = buffers.size() > 1 ? buffers.get(1).address() : 0;
    validity = !buffers.isEmpty() && countNulls(column, nulls) > 0 ? buffers.get(0).address() : 0;
    long width = layout.width();
    switch (layout.kind()) {
      case BITS -> checkHolds(column, 1, (length + 7) / 8);
      // An array of no values need have no offset at all.
      case BYTES, LISTS -> checkHolds(column, 1, length == 0 ? 0 : (length + 1) * width);
      case FIXED_LISTS -> child.checkHas(column, length * width);
      case NULLS -> {}
      case STRUCT -> child.checkHas(column, length);
      default -> checkHolds(column, 1, length * width);
    }
  }

  /** A finding about one column. */
  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be one more jar.
  public static DataException corrupt(String column, String predicate, Object... values) {
    return DataException.corrupt("the column \"%s\" %s", column, predicate.formatted(values));
  }

  public void checkHas(String column, long count) {
    if (length < count) {
      throw corrupt(column, "has %d values where %d are needed", length, count);
    }
  }

  boolean isNull(long index) {
    return validity != 0 && !bit(validity, index);
  }

  /** Whether its values are in its own buffers, and not a member's or a dictionary's. */
  boolean isDirect() {
    return dictionary == null && layout.kind() != Kind.STRUCT;
  }

  /** The signed value of an element of up to eight bytes. */
  long whole(long index) {
    return read(data + index * wordBytes);
  }

  long unsigned(long index) {
    return whole(index) & -1L >>> spareBits;
  }

  /** An element's bytes, the most significant first. */
  byte[] bigEndian(long index) {
    byte[] bytes = new byte[layout.width()];
    for (int i = 0; i < bytes.length; i++) {
      long at = index * bytes.length + (LITTLE == swapped ? i : bytes.length - 1 - i);
      bytes[i] = RawMemory.getByte(data + at);
    }
    return bytes;
  }

  /** An offset of a list or of bytes, which must not be below {@code least}. */
  long offset(long index, long least) {
    long offset = layout.kind() == Kind.FIXED_LISTS ? index * layout.width() : whole(index);
    if (offset < least || offset > child.length) {
      throw damage(
          "has the offset %d, where only %d to %d are possible"
              .formatted(offset, least, child.length));
    }
    return offset;
  }

  /** Adds the bytes of one view as a run of the child, and returns their number. */
  long addView(long index, int source, Runs.Builder runs) {
    // A view is a length, and then the bytes, or four of them, a buffer's number and an offset.
    long at = data + index * layout.width();
    long bytes = read(at);
    long address = at + Integer.BYTES;
    if (bytes < 0 || bytes > INLINE) {
      long buffer = read(at + 8);
      long offset = read(at + 12);
      if ((bytes | buffer | offset) < 0
          || buffer >= buffers.size() - 2
          || offset + bytes > buffers.get((int) buffer + 2).bytes()) {
        throw damage("has a view of %d bytes that is outside its text".formatted(bytes));
      }
      address = buffers.get((int) buffer + 2).address() + offset;
    }
    runs.add(source, address, bytes);
    return bytes;
  }

  private static ArrowArray bytes(Memory memory) {
    return new ArrowArray(
        "", UINT8, memory.bytes(), 0, List.of(Memory.NONE, memory), null, null, false);
  }

  private static DataException damage(String finding) {
    return new DataException(
        row -> "is malformed: it " + finding + ", in " + row + ". Copy or write it again.",
        DataException.corrupt("%s", finding));
  }

  static boolean bit(long bitmap, long index) {
    return (RawMemory.getByte(bitmap + (index >>> 3)) >> (index & 7) & 1) != 0;
  }

  /**
   * The sign comes from shifts that the JIT cannot fold. It would make {@code (long) getInt(at)}
   * one instruction, and x86 HotSpot dies if that one meets the end of a mapped file that was cut.
   */
  private long read(long at) {
    long bits;
    if (wordBytes == Integer.BYTES) {
      bits = Integer.toUnsignedLong(RawMemory.getInt(at));
    } else if (wordBytes == Long.BYTES) {
      bits = RawMemory.getLong(at);
    } else if (wordBytes == Short.BYTES) {
      bits = Short.toUnsignedLong(RawMemory.getShort(at));
    } else {
      bits = Byte.toUnsignedLong(RawMemory.getByte(at));
    }
    return (swapped ? Long.reverseBytes(bits) : bits << spareBits) >> spareBits;
  }

  private long countNulls(String column, long claimed) {
    if (claimed <= 0 && buffers.get(0).bytes() == 0) {
      return 0;
    }
    checkHolds(column, 0, (length + 7) / 8);
    long bitmap = buffers.get(0).address();
    long nulls = length;
    long index = 0;
    for (; index + Long.SIZE <= length; index += Long.SIZE) {
      nulls -= Long.bitCount(RawMemory.getLong(bitmap + index / Byte.SIZE));
    }
    for (; index < length; index += Byte.SIZE) {
      int mask = (1 << Math.min(length - index, Byte.SIZE)) - 1;
      nulls -= Integer.bitCount(RawMemory.getByte(bitmap + index / Byte.SIZE) & mask);
    }
    Faults.throwPending();
    if (nulls != claimed && claimed != UNCOUNTED) {
      throw corrupt(column, "claims %d nulls and marks %d", claimed, nulls);
    }
    return nulls;
  }

  private void checkHolds(String column, int buffer, long bytes) {
    long has = buffers.get(buffer).bytes();
    if (has < bytes) {
      throw corrupt(column, "has a buffer of %d bytes where %d are needed", has, bytes);
    }
  }
}
