package org.pybridge.internal.ipc;

import java.io.IOException;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.pybridge.Batch;
import org.pybridge.internal.Access;
import org.pybridge.internal.arrow.Conversion;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ColumnarRows;
import org.pybridge.internal.memory.Janitor;
import org.pybridge.internal.pipeline.Filler;

/** All that stands behind {@code ArrowRows}. */
@SuppressWarnings("try")
public final class MappedRows implements ColumnarRows {
  private record Chosen(Selection selection, boolean everyRow, ChosenColumns columns) {}

  private final Catalog catalog;
  private final List<String> columns;
  private final Mappings mappings;
  private final Cleaner.Cleanable release;

  /** Reads share it, and {@link #close} waits for them. */
  private final ReadWriteLock lock = new ReentrantReadWriteLock();

  private boolean closed;
  private volatile Chosen last;

  /** Null {@code columns} are all. */
  public MappedRows(List<Path> paths, List<String> columns) throws IOException {
    catalog = Catalog.of(paths);
    if (catalog.compressed() != null) {
      throw new IOException(
          catalog.compressed()
              + " is compressed, so its rows cannot be read one by one. Read it with"
              + " sources.arrow() or ArrowFile, or write it uncompressed.");
    }
    this.columns = columns;
    catalog.table.checkColumns(columns);
    mappings = Mappings.of(catalog);
    release = Janitor.whenUnreachable(this, mappings::release);
  }

  @Override
  public long size() {
    return catalog.rows();
  }

  @Override
  public void fill(long[] rows, long seed, Batch batch) throws Exception {
    Filler filler = new Filler(batch);
    ChosenColumns chosen = choose(Selection.ALL, false);
    try (Chunk chunk = read(rows, chosen, filler.space())) {
      filler.add(chunk);
    }

    for (String column : chosen.names) {
      if (chosen.choice.isRounded(column)) {
        Access.INSIDES.markRounded(batch, column);
      }
    }
  }

  @Override
  public Chunk read(long[] rows, Selection selection, Workspace space) throws Exception {
    return read(rows, choose(selection, true), space);
  }

  private Chunk read(long[] rows, ChosenColumns chosen, Workspace space) throws Exception {
    Chunk chunk = new Chunk(index -> rowName(rows, index));
    lock.readLock().lock();
    try (Visit visit = new Visit(catalog, rows)) {
      if (closed) {
        throw new IllegalStateException("This ArrowRows is closed. Make a new one.");
      }
      visit.copy(mappings, chosen, new Conversion(chunk, space, false));
      return chunk;
    } catch (Exception | Error e) {
      try (chunk) {
        throw e;
      }
    } finally {
      lock.readLock().unlock();
      Reference.reachabilityFence(this);
    }
  }

  @Override
  public void close() {
    lock.writeLock().lock();
    try {
      closed = true;
      release.clean();
    } finally {
      lock.writeLock().unlock();
    }
  }

  @SuppressWarnings("ReferenceEquality") // An epoch has one, and comparing fields takes longer.
  private ChosenColumns choose(Selection selection, boolean everyRow) {
    Chosen chosen = last;
    if (chosen == null || chosen.selection() != selection || chosen.everyRow() != everyRow) {
      chosen =
          new Chosen(
              selection,
              everyRow,
              new ChosenColumns(catalog, catalog.table.choose(selection, columns, everyRow)));
      last = chosen;
    }
    return chosen.columns();
  }

  private String rowName(long[] rows, long index) {
    if (index >= rows.length) {
      return "a batch of no rows";
    }
    int block = catalog.blockOf(rows[(int) index]);
    return catalog.blocks.get(block).rowName(rows[(int) index] - catalog.startOf(block));
  }
}
