package org.pybridge.internal.column;

import java.io.Serializable;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.WeakReference;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Map;
import java.util.WeakHashMap;
import org.pybridge.internal.XxHash;
import org.pybridge.internal.memory.RawMemory;

/**
 * The id of each of some words, which are all text or all integers. It never changes, and a process
 * holds equal ones once, whatever its fields, loaders and workers.
 *
 * <p>Python checks the words and packs them, as little-endian longs: their number, and 1 for text
 * or else 0; for each, in the order of the ids, its id and the integer or where its text ends; and
 * then all the UTF-8.
 */
public final class Vocabulary implements Serializable {
  /** The answer for a word that it lacks. No id is this. */
  public static final long ABSENT = Long.MIN_VALUE;

  private static final long serialVersionUID = 1;
  private static final int ENTRY = 2 * Long.BYTES;
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final Map<Vocabulary, WeakReference<Vocabulary>> HELD = new WeakHashMap<>();

  private final byte[] packed;
  private final int size;
  private final int hashCode;

  /** An open-addressed table, at most half full, of where entries are in {@link #packed}, or 0. */
  private transient int[] slots;

  private Vocabulary(byte[] packed) {
    this.packed = packed;
    size = (int) longAt(0);
    hashCode = Arrays.hashCode(packed);
  }

  /** Takes over the array. */
  public static Vocabulary of(byte[] packed) {
    Vocabulary given = new Vocabulary(packed);
    synchronized (HELD) {
      WeakReference<Vocabulary> known = HELD.get(given);
      Vocabulary held = known == null ? null : known.get();
      if (held != null) {
        return held;
      }
      given.index();
      HELD.put(given, new WeakReference<>(given));
      return given;
    }
  }

  public int size() {
    return size;
  }

  public boolean isText() {
    return longAt(Long.BYTES) != 0;
  }

  public long highest() {
    return longAt(ENTRY * size);
  }

  /** The id of an integer with this {@link XxHash}, or {@link #ABSENT}. */
  public long find(long value, long hash) {
    for (int slot = first(hash), entry; (entry = slots[slot]) != 0; slot = next(slot)) {
      if (longAt(entry + Long.BYTES) == value) {
        return longAt(entry);
      }
    }
    return ABSENT;
  }

  /** The id of text with this {@link XxHash}, or {@link #ABSENT}. */
  public long find(long address, long bytes, long hash) {
    for (int slot = first(hash), entry; (entry = slots[slot]) != 0; slot = next(slot)) {
      int start = startOf(entry);
      if (endOf(entry) - start == bytes && matches(start, address, (int) bytes)) {
        return longAt(entry);
      }
    }
    return ABSENT;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Vocabulary words && Arrays.equals(packed, words.packed);
  }

  @Override
  public int hashCode() {
    return hashCode;
  }

  @Override
  public String toString() {
    return size + " words";
  }

  private Object readResolve() {
    return of(packed);
  }

  private void index() {
    slots = new int[Integer.highestOneBit(2 * size - 1) * 2];
    int text = ENTRY * (size + 1);
    try (Buffer copy = new Workspace().allocate(packed.length - text)) {
      RawMemory.copyIn(packed, text, packed.length - text, copy.address());
      for (int entry = ENTRY; entry < text; entry += ENTRY) {
        long hash =
            isText()
                ? XxHash.of(copy.address() + startOf(entry) - text, endOf(entry) - startOf(entry))
                : XxHash.of(longAt(entry + Long.BYTES));
        int slot = first(hash);
        while (slots[slot] != 0) {
          slot = next(slot);
        }
        slots[slot] = entry;
      }
    }
  }

  private int first(long hash) {
    return (int) hash & (slots.length - 1);
  }

  private int next(int slot) {
    return (slot + 1) & (slots.length - 1);
  }

  private int startOf(int entry) {
    return entry == ENTRY ? ENTRY * (size + 1) : endOf(entry - ENTRY);
  }

  private int endOf(int entry) {
    return ENTRY * (size + 1) + (int) longAt(entry + Long.BYTES);
  }

  private boolean matches(int start, long address, int bytes) {
    int at = 0;
    for (; at + Long.BYTES <= bytes; at += Long.BYTES) {
      if (longAt(start + at) != RawMemory.getLong(address + at)) {
        return false;
      }
    }
    while (at < bytes && packed[start + at] == RawMemory.getByte(address + at)) {
      at++;
    }
    return at == bytes;
  }

  private long longAt(int offset) {
    return (long) LONGS.get(packed, offset);
  }
}
