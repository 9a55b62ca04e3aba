package org.pybridge.internal.arrow;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.arrow.ArrowArray.Memory;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Dictionary;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.RawMemory;

/**
 * One reader's copies of Arrow's dictionaries of text, so that rows arrive as codes. The arrays'
 * own memory cannot serve: it may be mapped, and shuffled rows come from many dictionaries.
 *
 * <p>A copy is only a saving. Where it would cost more time than it saves or too much memory, or
 * has an entry that is not sound, the rows arrive as plain text.
 */
public final class TextDictionaries implements AutoCloseable {
  /** The entries that a column may copy before it has read as many rows. */
  private static final long FIRST_CREDIT = 1 << 18;

  /** The copies may take one part in this many of a worker's share of memory. */
  private static final int PARTS = 16;

  /** The entries of some arrays, one after the other. */
  private static final class Copy {
    /** Where each array's entries start. An array is read only by the call that is given it. */
    IdentityHashMap<ArrowArray, Integer> starts = new IdentityHashMap<>();

    Dictionary dictionary;
    long bytes;
    long credit = FIRST_CREDIT;
    boolean unsound;
  }

  private final Workspace space;

  /** By the layout of a column's text. */
  private final IdentityHashMap<ArrayLayout, Copy> copies = new IdentityHashMap<>();

  public TextDictionaries(Workspace space) {
    this.space = space;
  }

  /** Returns null where plain text is to be made. {@code found} are the values, resolved. */
  Column.Coded code(ArrayLayout layout, Runs values, Runs found, Chunk chunk) {
    if (!Arrays.stream(values.arrays()).allMatch(TextDictionaries::isEncoded)) {
      return null;
    }
    Copy copy = copies.computeIfAbsent(layout, absent -> new Copy());
    copy.credit += found.total();
    List<ArrowArray> used = Arrays.stream(found.arrays()).filter(one -> one != null).toList();
    // Rows in stored order do not come back to a dictionary that they have left.
    boolean scattered = values.count() > values.arrays().length;
    if (used.isEmpty()
        || !(used.stream().allMatch(copy.starts::containsKey) || renew(copy, used, scattered))) {
      return null;
    }
    int[] firsts =
        Arrays.stream(found.arrays()).mapToInt(one -> copy.starts.getOrDefault(one, 0)).toArray();
    Faults.throwPending();
    Buffer codes = chunk.own(space.allocate(found.total() * Integer.BYTES));
    long out = codes.address();
    for (int run = 0; run < found.count(); run++) {
      boolean present = found.array(run) != null;
      long code = firsts[found.sources()[run]] + found.start(run);
      for (long end = code + found.length(run); code < end; code++, out += Integer.BYTES) {
        RawMemory.putInt(out, present ? (int) code : 0);
      }
    }
    return new Column.Coded(
        Column.Numbers.in(codes, DType.INT32, found.total(), found.nulls()),
        chunk.own(copy.dictionary.retain()));
  }

  @Override
  public void close() {
    copies.values().forEach(TextDictionaries::empty);
  }

  private static boolean isEncoded(ArrowArray array) {
    return array == null
        || array.dictionary != null
        || (array.layout.kind() == ArrayLayout.Kind.STRUCT && isEncoded(array.child));
  }

  /** Tries to make a copy that has these arrays, and if it {@code keeps}, the earlier ones too. */
  private boolean renew(Copy copy, List<ArrowArray> used, boolean keeps) {
    if (!keeps) {
      empty(copy);
    }
    List<ArrowArray> added = new ArrayList<>(used);
    added.removeIf(copy.starts::containsKey);
    long entries = copy.dictionary == null ? 0 : copy.dictionary.entries().size();
    long bytes = 0;
    for (ArrowArray array : added) {
      entries += array.length;
      bytes += array.length * Long.BYTES + array.buffers.stream().mapToLong(Memory::bytes).sum();
    }
    long held = copies.values().stream().mapToLong(one -> one.bytes).sum();
    if (copy.unsound
        || entries > Math.min(copy.credit, Integer.MAX_VALUE - Long.BYTES)
        || held + bytes > space.share() / PARTS) {
      return false;
    }
    IdentityHashMap<ArrowArray, Integer> starts = new IdentityHashMap<>(copy.starts);
    Faults.throwPending();
    try (ColumnBuilder all = new ColumnBuilder(space).holdText();
        Chunk scratch = new Chunk(row -> "")) {
      all.reserve(entries);
      if (copy.dictionary != null) {
        append(copy.dictionary.entries(), all);
      }
      for (ArrowArray array : added) {
        starts.put(array, (int) all.size());
        Runs whole = Runs.range(0, array.length).over(array);
        Column text =
            new Conversion(scratch, space, false, null).take(array.layout, List.of(), null, whole);
        Faults.throwPending();
        append((Column.Text) text, all);
      }
      Chunk memory = new Chunk(row -> "");
      Dictionary made = new Dictionary((Column.Text) all.finish(memory), memory::close);
      bytes += copy.bytes;
      empty(copy);
      copy.dictionary = made;
    } catch (DataException bad) {
      // It is an error only once a row has it.
      copy.unsound = true;
      return false;
    }
    copy.starts = starts;
    copy.bytes = bytes;
    copy.credit -= entries;
    return true;
  }

  /** No code refers to an entry that is null, so that is left empty. */
  private static void append(Column.Text text, ColumnBuilder out) {
    for (long i = 0; i < text.size(); i++) {
      out.addBytes(text.at(i), text.bytes(i));
    }
  }

  private static void empty(Copy copy) {
    if (copy.dictionary != null) {
      copy.dictionary.close();
    }
    copy.dictionary = null;
    copy.starts.clear();
    copy.bytes = 0;
  }
}
