package org.pybridge.internal.pipeline;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import org.pybridge.internal.RowSum;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.place.Bookmark;

/** Gives a reader's rows as fields, a few at a time, and checks that the fields stay the same. */
final class Cursor implements AutoCloseable {
  /** After this long with no rows from an endless source, a worker gives out what it has. */
  private static final long PATIENCE_NANOS = 1_000_000_000;

  private final ChunkReader reader;
  private final Workspace space;
  private final Staging staging;

  /** Null unless the rows are compared with other shards'. */
  private final RowSum sum;

  /** The forms of the first rows here, whose order all later tables have. */
  private List<Form> forms;

  private Chunk chunk;
  private long position;
  private long rows;
  private Table table;

  /** The chunk of the rows last taken, even once it is closed, and their first row there. */
  private Chunk origin;

  private long first;
  private boolean ended;
  private boolean quiet;

  /** The time since which an endless source has given no rows, or 0. */
  private long quietSince;

  Cursor(ChunkReader reader, Workspace space, Staging staging, RowSum sum) {
    this.reader = reader;
    this.space = space;
    this.staging = staging;
    this.sum = sum;
  }

  /**
   * Returns from 1 to {@code most} rows, valid until the next call; null at the end or if quiet.
   */
  Table take(int most) throws Exception {
    return take(most, true);
  }

  /** As {@link #take}, for a window, which does its own stacking: see {@link Part#columns}. */
  Table takeUnstacked(int most) throws Exception {
    return take(most, sum != null);
  }

  private Table take(int most, boolean stacks) throws Exception {
    release();
    quiet = false;
    while (chunk == null && !quiet && next(most)) {
      rows = chunk.rows();
      release();
      quiet = chunk == null && reader.isQuiet();
    }
    quietSince = !quiet ? 0 : quietSince == 0 ? System.nanoTime() | 1 : quietSince;
    if (chunk == null) {
      return null;
    }
    long count = Math.min(most, rows - position);
    table = Shaper.shape(chunk, position, count, space, stacks);
    if (!table.forms().equals(forms)) {
      conform();
    }
    origin = chunk;
    first = position;
    position += count;
    return summed(table);
  }

  /** As {@link #take}, for the next chunk as it is, whatever its fields and their rows. */
  Table takeChunk() throws Exception {
    do {
      release();
      if (!next(0)) {
        return null;
      }
    } while (chunk.isNone());
    table = Shaper.shape(chunk, 0, -1, space);
    return summed(table);
  }

  /** Whether {@link #take} last gave no rows because an endless source has none for now. */
  boolean isQuiet() {
    return quiet;
  }

  /** Whether it is quiet, and has not been so for long. */
  boolean mayHaveMoreSoon() {
    return quiet && System.nanoTime() - quietSince < PATIENCE_NANOS;
  }

  /** The point after one of the rows last taken, or null: see {@link Chunk#after}. */
  Bookmark after(long row) {
    return origin.after(first + row);
  }

  /** How many columns the rows last taken are made from. */
  int columns() {
    return chunk.inputs.stream().mapToInt(input -> input.columns().size()).sum();
  }

  /** Frees the rows last taken, and their chunk if it has no more. */
  void release() {
    if (table != null) {
      table.close();
      table = null;
    }
    if (chunk != null && position == rows) {
      Chunk closing = chunk;
      chunk = null;
      position = rows = 0;
      closing.close();
    }
  }

  void seek(long row) throws Exception {
    close();
    reader.seek(row);
    ended = false;
  }

  /** Frees all rows. The reader stays open. */
  @Override
  public void close() {
    position = rows;
    release();
  }

  private boolean next(int wanted) throws Exception {
    // Filling a window takes many calls, and an abandoned epoch should not wait for them all.
    if (staging.cancelled.getAsBoolean()) {
      throw new CancellationException("The loader no longer wants this batch");
    }
    chunk = ended ? null : reader.next(wanted);
    ended = chunk == null;
    if (!ended) {
      chunk.types.forEach(this::checkType);
    } else if (sum != null) {
      sum.compare();
    }
    return !ended;
  }

  private Table summed(Table taken) {
    if (sum != null) {
      for (Part part : taken.parts()) {
        for (long row = 0; row < part.rows(); row++) {
          sum.add(part.form().name(), part.hash(row));
        }
      }
      sum.endRows(taken.rows());
    }
    return taken;
  }

  private void checkType(Chunk.Noted own) {
    Element other = staging.types.putIfAbsent(own.column(), own.type());
    if (other != null && !other.meansSameAs(own.type())) {
      throw new DataException(
          "The column \"%s\" is %s from %s on, and %s elsewhere. %s"
              .formatted(own.column(), own.type(), chunk.rowName(0), other, own.remedy()));
    }
  }

  /** Tables are joined part by part, so a field must keep its place, whatever the source does. */
  private void conform() {
    List<Form> found = table.forms();
    staging.forms.compareAndSet(null, found);
    Map<String, Form> others = new LinkedHashMap<>();
    staging.forms.get().forEach(form -> others.put(form.name(), form));
    Map<String, Part> parts = new LinkedHashMap<>();
    for (Part part : table.parts()) {
      Form form = part.form();
      parts.put(form.name(), part);
      if (!others.getOrDefault(form.name(), form).equals(form)) {
        throw new DataException(
            "The field \"%s\" is %s in %s, and %s elsewhere. batch_size needs one type and shape: give the Field a dtype, or a pad for lengths that vary."
                .formatted(form.name(), form, chunk.rowName(position), others.get(form.name())));
      }
    }
    // Workers may see the same fields in another order, as the keys of hash maps.
    if (!parts.keySet().equals(others.keySet())) {
      throw new DataException(
          "The columns are %s in %s, and %s elsewhere. Name those that you need in fields."
              .formatted(
                  Selection.list(parts.keySet()),
                  chunk.rowName(position),
                  Selection.list(others.keySet())));
    }
    forms = forms == null ? found : forms;
    for (int i = 0; i < forms.size(); i++) {
      table.parts().set(i, parts.get(forms.get(i).name()));
    }
  }
}
