package org.pybridge.internal.ipc;

import java.io.IOException;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.pybridge.internal.arrow.Conversion;
import org.pybridge.internal.arrow.TextDictionaries;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Schema;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.files.Found;
import org.pybridge.internal.memory.Janitor;
import org.pybridge.internal.schema.Choice;

/** All that stands behind {@code ArrowRows}. */
@SuppressWarnings("try")
public final class MappedRows implements Dataset {
  private final Catalog catalog;
  private final List<String> columns;
  private final Mappings mappings;
  private final Cleaner.Cleanable release;

  /** Reads share it, and {@link #close} waits for them. */
  private final ReadWriteLock lock = new ReentrantReadWriteLock();

  private boolean closed;
  private volatile ChosenColumns last;

  /** Null {@code columns} are all. */
  public MappedRows(List<Path> paths, List<String> columns) throws IOException {
    this(Catalog.of(Found.onDisk(paths)), columns);
  }

  MappedRows(Catalog catalog, List<String> columns) throws IOException {
    this.catalog = catalog;
    if (catalog.compressed != null) {
      throw new IOException(
          catalog.compressed
              + " is compressed, so its rows cannot be read one by one. Read it with"
              + " sources.arrow() or ArrowFile, or write it uncompressed.");
    }
    this.columns = columns;
    catalog.table.checkColumns(columns);
    mappings = Mappings.of(catalog);
    release = Janitor.whenUnreachable(this, mappings::release);
  }

  @Override
  public Traits traits() {
    return Traits.ROWS;
  }

  @Override
  public long[] splits() {
    return new long[] {catalog.rows()};
  }

  @Override
  public Schema schema() {
    return catalog.table.describe(columns);
  }

  @Override
  public Reader reader(Scan scan) {
    ChosenColumns chosen = choose(scan);
    TextDictionaries dictionaries = ChosenColumns.dictionariesFor(scan);
    return new Reader() {
      @Override
      public Chunk read(long[] rows) throws Exception {
        return MappedRows.this.read(rows, chosen, scan.space(), dictionaries);
      }

      @Override
      public void close() {
        if (dictionaries != null) {
          dictionaries.close();
        }
      }
    };
  }

  private Chunk read(
      long[] rows, ChosenColumns chosen, Workspace space, TextDictionaries dictionaries)
      throws Exception {
    Chunk chunk = new Chunk(index -> rowName(rows, index));
    lock.readLock().lock();
    try (Visit visit = new Visit(catalog, rows)) {
      if (closed) {
        throw new IllegalStateException("This ArrowRows is closed. Make a new one.");
      }
      visit.copy(mappings, chosen, new Conversion(chunk, space, false, dictionaries));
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

  /** A caller of {@code fill} asks for each batch. */
  private ChosenColumns choose(Scan scan) {
    Choice choice = catalog.table.choose(scan, columns);
    ChosenColumns chosen = last;
    if (chosen == null || chosen.choice != choice) {
      chosen = new ChosenColumns(catalog.schemas, choice);
      last = chosen;
    }
    return chosen;
  }

  private String rowName(long[] rows, long index) {
    if (index >= rows.length) {
      return "a batch of no rows";
    }
    int block = catalog.blockOf(rows[(int) index]);
    return catalog.blocks.get(block).rowName(rows[(int) index] - catalog.startOf(block));
  }
}
