package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.pybridge.internal.Provenance;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Schema;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.files.LocalFile;
import org.pybridge.internal.ipc.Catalog.Block;
import org.pybridge.internal.schema.TableSchema;

/**
 * What stands behind one iterator of an {@code ArrowFile}, and is read once. A shard has the record
 * batches with {@code i % count == index}. Unlike a {@link Catalog}, it reads no header before its
 * turn.
 */
@SuppressWarnings("try")
public final class FileBatches implements Dataset {

  private final List<String> columns;
  private final Catalog.Entry entry;
  private final TableSchema table;
  private final IpcFile file;
  private final Scanner scanner;

  /** Opens the file, which may then be removed. Null {@code columns} are all. */
  public FileBatches(Path path, List<String> columns) throws IOException {
    this.columns = columns;
    file = new IpcFile(new LocalFile(path));
    try {
      scanner = new Scanner(file);
      entry = new Catalog.Entry(0, file.input, scanner.schema, scanner.schema.columns());
      table = TableSchema.of(file.input, entry.columns());
      table.checkColumns(columns);
    } catch (IOException | RuntimeException | Error e) {
      try (file) {
        throw e;
      }
    }
  }

  @Override
  public Traits traits() {
    return Traits.SHARDS;
  }

  @Override
  public Schema schema() {
    return table.describe(columns);
  }

  @Override
  public Reader reader(Scan scan) {
    ChosenColumns chosen = new ChosenColumns(List.of(entry.columns()), table.choose(scan, columns));
    if (chosen.choice.fields.keySet().stream().anyMatch(field -> field.fill() != null)) {
      Provenance.noteRevised(); // Earlier releases gave NaN whatever the fill.
    }
    return new Reader() {
      @Override
      public ChunkReader open(int split, long row) {
        return new Share(chosen, scan);
      }
    };
  }

  @Override
  public void close() throws IOException {
    file.close();
  }

  private final class Share implements ChunkReader {
    private final ChosenColumns chosen;
    private final Scan scan;

    /** A file's dictionaries may be far larger than its batches, and do not count as those do. */
    private final Workspace uncounted = new Workspace();

    private final Map<String, ColumnReader> readers = new HashMap<>();

    /** How many record batches of other shards come before this one's next. */
    private int gap;

    /** The record batches read or skipped. */
    private long passed;

    Share(ChosenColumns chosen, Scan scan) {
      this.chosen = chosen;
      this.scan = scan;
      gap = scan.shard().index();
    }

    @Override
    public Chunk next(int wanted) throws IOException {
      pass(gap);
      BatchMessage message = file.checked(scanner::next);
      if (message == null) {
        file.handle.checkUnwritten();
        return null;
      }
      long number = passed++;
      Chunk chunk =
          new Chunk(row -> "row %d of record batch %d of %s".formatted(row, number, file.input));
      try {
        Body body = new Body.Read(file, scan.space(), chunk, true);
        Block block = new Block(entry, 0, 0, message.rows, scanner.dictionaries(), message);
        ArrowArray[] arrays = chosen.read(file, block, readers, uncounted, body);
        // A file that is written over may have sound messages in the same places, with other
        // values.
        file.handle.checkUnwritten();
        chosen.convertWhole(arrays, message.rows, chunk, scan.space());
        return chunk.placed(row -> (number << Integer.SIZE) + row);
      } catch (IOException | RuntimeException | Error e) {
        chunk.close();
        if (e instanceof DataException bad && bad.getCause() instanceof DataException) {
          throw new IOException(file.input + " is damaged. " + bad.getMessage());
        }
        throw e;
      }
    }

    @Override
    public boolean skips() {
      return true;
    }

    @Override
    public long skip(long batches) throws IOException {
      long skipped = 0;
      while (skipped < batches && pass(gap + 1L)) {
        skipped++;
      }
      return skipped;
    }

    @Override
    public void close() throws IOException {
      readers.values().forEach(ColumnReader::close);
      file.close();
    }

    /** Passes over record batches, and returns whether there were that many. */
    private boolean pass(long batches) throws IOException {
      long skipped = file.isIndexed() ? file.seek(batches) : 0;
      while (!file.isIndexed() && skipped < batches && file.checked(scanner::nextFrame) != null) {
        skipped++;
      }
      passed += skipped;
      gap = scan.shard().count() - 1;
      return skipped == batches;
    }
  }
}
