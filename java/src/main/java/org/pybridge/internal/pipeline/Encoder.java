package org.pybridge.internal.pipeline;

import java.util.Arrays;
import org.pybridge.DType;
import org.pybridge.internal.Elements;
import org.pybridge.internal.XxHash;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Utf8;
import org.pybridge.internal.column.Vocabulary;
import org.pybridge.internal.memory.RawMemory;

/** Writes the ids of one column's text or integers. */
final class Encoder {
  /** An error quotes no more of a value than this. */
  private static final int QUOTED = 100;

  /** What an id depends on. {@code buckets} is 0 for no hash, and {@code vocab} may be null. */
  private record Rule(long buckets, Vocabulary vocab) {
    long idOf(long value) {
      long hash = XxHash.of(value);
      return vocab == null ? bucket(hash) : orHashed(vocab.find(value, hash), hash);
    }

    long idOf(long address, long bytes) {
      long hash = XxHash.of(address, bytes);
      return vocab == null ? bucket(hash) : orHashed(vocab.find(address, bytes, hash), hash);
    }

    /** The low half of each entry's id, and then the high halves only if any of them matters. */
    int[] idsOf(Column.Text entries) {
      int size = Math.toIntExact(entries.size());
      int[] halves = new int[size];
      long start = entries.at(0);
      long offset = entries.utf8().offsets();
      long base = start - RawMemory.getLong(offset);
      for (int i = 0; i < size; i++) {
        offset += Long.BYTES;
        long end = base + RawMemory.getLong(offset);
        long id = idOf(start, end - start);
        halves[i] = (int) id;
        if (id != (int) id) {
          halves =
              halves.length > size ? halves : Arrays.copyOf(halves, Math.multiplyExact(2, size));
          halves[size + i] = (int) ((id - (int) id) >> Integer.SIZE);
        }
        start = end;
      }
      return halves;
    }

    private long orHashed(long id, long hash) {
      return id != Vocabulary.ABSENT || buckets == 0 ? id : vocab.highest() + 1 + bucket(hash);
    }

    /** {@link Math#floorMod} without its branch, which a hash's sign makes unpredictable. */
    private long bucket(long hash) {
      long rest = hash % buckets;
      return rest + ((rest >> 63) & buckets);
    }
  }

  private final Field.Ids ids;
  private final Rule rule;
  private final Column column;
  private final DType dtype;

  /** Whether it has met a value. A column with only nulls may have any type. */
  private boolean begun;

  // If the column has a dictionary: its size, and what Rule.idsOf gives for it.
  private int entries;
  private int[] table;

  /** {@code index} is the column's place among the field's. */
  Encoder(Field.Ids ids, int index, Column column) {
    this.ids = ids;
    this.column = column;
    rule = new Rule(ids.hash().get(index), ids.vocab());
    dtype = ids.dtype();
  }

  /** Writes for values that are not null, {@code step} bytes apart. */
  void write(long from, long count, long out, long step) {
    if (!begun) {
      begin(from);
    }
    for (int done; count > 0; count -= done, from += done, out += done * step) {
      done = Copies.slice(count);
      if (column instanceof Column.Coded coded) {
        writeCoded(coded.codes(), from, done, out, step);
      } else if (column instanceof Column.Text text) {
        writeText(text, from, done, out, step);
      } else {
        writeIntegers((Column.Numbers) column, from, done, out, step);
      }
    }
  }

  private void begin(long first) {
    try {
      ids.check(
          column instanceof Column.Numbers numbers ? Element.of(numbers.dtype()) : Element.TEXT);
    } catch (DataException bad) {
      throw bad.at(column, first);
    }
    if (column instanceof Column.Coded coded) {
      entries = (int) coded.dictionary().entries().size();
      table = coded.dictionary().computeOnce(rule, rule::idsOf);
    }
    begun = true;
  }

  private void writeCoded(Column.Numbers codes, long from, int count, long out, long step) {
    int[] known = table;
    long at = codes.at(from);
    long stride = codes.stride();
    if (dtype == DType.INT64 && known.length == entries) {
      for (int i = 0; i < count; i++, at += stride, out += step) {
        RawMemory.putLong(out, known[RawMemory.getInt(at)]);
      }
      return;
    }
    for (int i = 0; i < count; i++, at += stride, out += step) {
      int code = RawMemory.getInt(at);
      long high = known.length > entries ? known[entries + code] : 0;
      put((high << Integer.SIZE) + known[code], from + i, out);
    }
  }

  private void writeText(Column.Text text, long from, int count, long out, long step) {
    long start = text.at(from);
    for (int i = 0; i < count; i++, out += step) {
      long end = text.at(from + i + 1);
      put(rule.idOf(start, end - start), from + i, out);
      start = end;
    }
  }

  private void writeIntegers(Column.Numbers numbers, long from, int count, long out, long step) {
    for (int i = 0; i < count; i++, out += step) {
      put(rule.idOf(Elements.getWhole(numbers.dtype(), numbers.at(from + i))), from + i, out);
    }
  }

  private void put(long id, long index, long out) {
    if (id == Vocabulary.ABSENT) {
      throw unknown(index);
    } else if (dtype == DType.INT64) {
      RawMemory.putLong(out, id);
    } else {
      Casts.put(dtype, out, id);
    }
  }

  private DataException unknown(long index) {
    String value;
    if (column instanceof Column.Numbers numbers) {
      value = Long.toString(Elements.getWhole(numbers.dtype(), numbers.at(index)));
    } else {
      String text = Utf8.string((Column.Textual) column, index);
      if (text.codePointCount(0, text.length()) > QUOTED) {
        text = text.substring(0, text.offsetByCodePoints(0, QUOTED)) + "...";
      }
      value = '"' + text + '"';
    }
    return new DataException(
            "the value %s, which its vocab of %d lacks,".formatted(value, rule.vocab.size()),
            "Add it, or give the Field hash=1 too, so that all other values get one more id.")
        .at(column, index);
  }
}
