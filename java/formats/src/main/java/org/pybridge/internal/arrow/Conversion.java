package org.pybridge.internal.arrow;

import static org.pybridge.internal.column.ColumnType.ANY;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.pybridge.DType;
import org.pybridge.internal.arrow.ArrayLayout.Axes;
import org.pybridge.internal.arrow.ArrayLayout.Kind;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.schema.Choice;
import org.pybridge.internal.schema.Choice.Input;

/**
 * Makes columns from arrays, however each is stored: with or without a dictionary, with offsets of
 * either width, in either byte order. A value that cannot be converted is an error.
 *
 * @param chunk owns what is allocated
 * @param mayView whether a column may point into the arrays, which then must outlive the chunk
 * @param dictionaries null if all text is to be plain
 */
public record Conversion(
    Chunk chunk, Workspace space, boolean mayView, TextDictionaries dictionaries) {

  /**
   * Some rows of a column.
   *
   * @param layout of any file that has the column to its full depth
   * @param sizes of its lists, in all files together
   * @param dtype what its numbers are wanted as, or null for their digits
   */
  public record Rows(ArrayLayout layout, List<Integer> sizes, DType dtype, Runs runs) {}

  /** Adds a choice's fields to the chunk. */
  public void addAll(Choice choice, Function<Input, Rows> rows) {
    IdentityHashMap<Input, Column> made = new IdentityHashMap<>();
    choice.noteTypes(chunk);
    choice.fields.forEach(
        (field, inputs) -> {
          boolean direct = !mayView && field.stacked() && areAlike(inputs);
          long width = direct ? Casts.width(inputs.get(0).dtype()) : 0;
          long step = width * inputs.size();
          // Copies go straight to their places in a stack.
          Buffer stack = direct ? allocate(rows.apply(inputs.get(0)).runs.total(), step) : null;
          List<Column> columns = new ArrayList<>();
          for (Input input : inputs) {
            Rows own = rows.apply(input);
            try {
              columns.add(
                  direct
                      ? ArrowNumbers.write(own.runs, own.dtype, stack, columns.size() * width, step)
                      : made.computeIfAbsent(input, key -> take(own, own.runs)));
            } catch (DataException bad) {
              DataException first = locate(bad, own);
              throw first.in(input.title(), chunk.rowName(first.index));
            }
          }
          chunk.add(field, columns);
        });
  }

  private Column take(Rows rows, Runs runs) {
    return take(rows.layout, rows.sizes, rows.dtype, runs);
  }

  /** Finds the first row with a bad value by halving, so that conversions need not keep track. */
  private DataException locate(DataException bad, Rows rows) {
    long low = 0;
    for (long high = rows.runs.total(); high - low > 1; ) {
      long middle = (low + high) >>> 1;
      if (errorIn(rows, low, middle) == null) {
        low = middle;
      } else {
        high = middle;
      }
    }
    DataException found = Objects.requireNonNullElse(errorIn(rows, low, low + 1), bad);
    found.index = low;
    return found;
  }

  private DataException errorIn(Rows rows, long from, long to) {
    try (Chunk scratch = new Chunk(row -> "")) {
      try {
        new Conversion(scratch, space, mayView, null).take(rows, rows.runs.slice(from, to));
        return null;
      } catch (DataException bad) {
        return bad;
      } finally {
        Faults.throwPending();
      }
    }
  }

  private static boolean areAlike(List<Input> inputs) {
    DType dtype = inputs.get(0).dtype();
    return dtype != null
        && inputs.stream().allMatch(one -> one.dtype() == dtype && !one.type().isList());
  }

  private Buffer allocate(long count, long width) {
    Faults.throwPending();
    return chunk.own(space.allocate(Math.multiplyExact(count, width)));
  }

  Column take(ArrayLayout layout, List<Integer> sizes, DType dtype, Runs values) {
    if (layout.kind().isList()) {
      Function<Runs, Column> items =
          runs -> take(layout.child(), sizes.subList(1, sizes.size()), dtype, runs);
      return layout.kind() == Kind.FIXED_LISTS && sizes.get(0) != ANY
          ? fixed(values.resolved(), layout, items)
          : lists(values.resolved(), sizes.get(0), items);
    } else if (layout.child() != null) {
      return take(layout.child(), sizes, dtype, values);
    } else if (layout.element().dtype() != null) {
      return dtype == null ? digits(values.resolved()) : numbers(values, dtype);
    } else if (layout.kind() == Kind.FIXED_BYTES) {
      return fixed(values.resolved(), layout, runs -> numbers(runs, DType.UINT8));
    }
    boolean text = layout.element().kind() == Element.Kind.TEXT;
    Runs found = values.resolved();
    Column coded =
        text && dictionaries != null ? dictionaries.code(layout, values, found, chunk) : null;
    if (coded != null) {
      return coded;
    }
    Column.Lists bytes = lists(found, ANY, runs -> numbers(runs, DType.UINT8));
    return text ? Column.Text.checked(bytes) : bytes;
  }

  private Column numbers(Runs values, DType dtype) {
    Column view = mayView && values.count() == 1 ? ArrowNumbers.view(values, dtype) : null;
    int width = Casts.width(dtype);
    return view != null
        ? view
        : ArrowNumbers.write(values, dtype, allocate(values.total(), width), 0, width);
  }

  private Column digits(Runs runs) {
    List<String> digits = ArrowNumbers.digits(runs);
    Faults.throwPending();
    return Column.Text.of(digits, chunk, space);
  }

  /** For lists, text or binary with offsets or views. {@code size} may be {@code ANY}. */
  private Column.Lists lists(Runs runs, int size, Function<Runs, Column> items) {
    Buffer offsets = allocate(runs.total() + 1, Long.BYTES);
    Runs.Builder inner = new Runs.Builder(runs.count());
    long out = offsets.address();
    long total = 0;
    RawMemory.putLong(out, 0);
    for (int run = 0; run < runs.count(); run++) {
      ArrowArray array = runs.array(run);
      long start = runs.start(run);
      long count = runs.length(run);
      if (array != null && array.layout.kind() == Kind.VIEWS) {
        for (long i = 0; i < count; i++) {
          total += array.addView(start + i, runs.sources()[run], inner);
          out += Long.BYTES;
          RawMemory.putLong(out, total);
        }
        continue;
      }
      long first = array == null || count == 0 ? 0 : array.offset(start, 0);
      long end = first;
      for (long i = 1; i <= count; i++) {
        long next = array == null ? end + Math.max(size, 0) : array.offset(start + i, end);
        if (size != ANY && next - end != size) {
          throw wrongLength(next - end, size);
        }
        end = next;
        out += Long.BYTES;
        RawMemory.putLong(out, total + end - first);
      }
      inner.add(runs.sources()[run], first, end - first);
      total += end - first;
    }
    Column column = items.apply(inner.build(runs.children()));
    return size == ANY
        ? Column.Lists.varying(column, runs.total(), offsets, runs.nulls())
        : Column.Lists.fixed(column, runs.total(), size, runs.nulls());
  }

  private static DataException wrongLength(long length, int size) {
    return DataException.malformed(
        row -> "%s has a list of %d where its shape says %d".formatted(row, length, size));
  }

  private Column fixed(Runs runs, ArrayLayout layout, Function<Runs, Column> items) {
    Column column = items.apply(runs.items(layout.width()));
    Axes axes = layout.tensor();
    if (axes == null) {
      return Column.Lists.fixed(column, runs.total(), layout.width(), runs.nulls());
    } else if (axes.isPermuted() && column.size() > 0) {
      column = permute((Column.Numbers) column, axes, layout.width());
    }
    for (int axis = axes.order().size() - 1; axis >= 0; axis--) {
      long lists = runs.total();
      for (int outer = 0; outer < axis; outer++) {
        lists *= axes.size(outer);
      }
      column = Column.Lists.fixed(column, lists, axes.size(axis), axis == 0 ? runs.nulls() : null);
    }
    return column;
  }

  private Column permute(Column.Numbers in, Axes axes, int size) {
    int[] strides = new int[axes.stored().size()];
    for (int axis = strides.length - 1, stride = 1;
        axis >= 0;
        stride *= axes.stored().get(axis--)) {
      strides[axis] = stride;
    }
    // For each element of a row of the result, its place in the stored row.
    int[] sources = new int[size];
    for (int i = 0; i < size; i++) {
      for (int axis = strides.length - 1, rest = i; axis >= 0; rest /= axes.size(axis--)) {
        sources[i] += rest % axes.size(axis) * strides[axes.order().get(axis)];
      }
    }
    int width = Casts.width(in.dtype());
    Buffer out = allocate(in.size(), width);
    BitSet nulls = in.nulls() == null ? null : new BitSet();
    for (long first = 0; first < in.size(); first += size) {
      Copies.lookUp(in.at(first), in.stride(), sources, size, out.address() + first * width, width);
      for (int i = 0; nulls != null && i < size; i++) {
        if (in.nulls().get(Math.toIntExact(first + sources[i]))) {
          nulls.set(Math.toIntExact(first + i));
        }
      }
    }
    return Column.Numbers.in(out, in.dtype(), in.size(), nulls);
  }
}
