package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.Shard;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.ArrowLeaf;
import org.pybridge.internal.arrow.PlainFields;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.files.LocalFile;
import org.pybridge.internal.pipeline.Filler;

/** One shard of an {@code ArrowFile}: the record batches with {@code i % count == index}. */
public final class FileBatches implements BatchIterator {
  private final IpcFile file;
  private final Scanner scanner;
  private final PlainFields plain = new PlainFields(this::place);
  private final Map<ArrowLeaf, ColumnReader> columns = new LinkedHashMap<>();

  /** For dictionaries and text, which no tensor takes, and which the limit does not count. */
  private final Workspace uncounted = new Workspace();

  private final int shards;

  /** How many batches of other shards come before this one's next. */
  private int gap;

  /** The record batches read or skipped. */
  private long passed;

  private boolean closed;

  /** Null {@code names} are all. */
  public FileBatches(Path path, List<String> names, Shard shard) throws IOException {
    shards = shard.count();
    gap = shard.index();
    file = new IpcFile(new LocalFile(path));
    try {
      scanner = new Scanner(file);
      plain
          .choose(scanner.schema, names)
          .forEach(leaf -> columns.put(leaf, new ColumnReader(uncounted)));
    } catch (IOException | RuntimeException | Error e) {
      try (file) {
        throw e;
      }
    }
  }

  @Override
  public boolean nextBatch(Batch batch) throws IOException {
    pass(gap);
    gap = shards - 1;
    BatchMessage message = file.checked(scanner::next);
    if (message != null) {
      passed++;
      Filler filler = new Filler(batch);
      for (var column : columns.entrySet()) {
        add(column.getKey(), column.getValue(), message, filler);
      }
    }
    // A file that is written over may have sound messages in the same places, with other values.
    file.handle.checkUnwritten();
    return message != null;
  }

  @Override
  public long skip(long batches) throws IOException {
    long skipped = 0;
    while (skipped < batches && pass(gap + 1L) > gap) {
      gap = shards - 1;
      skipped++;
    }
    return skipped;
  }

  @Override
  public void close() throws IOException {
    closed = true;
    columns.values().forEach(ColumnReader::close);
    file.close();
  }

  private void add(ArrowLeaf leaf, ColumnReader reader, BatchMessage message, Filler filler)
      throws IOException {
    Workspace space = leaf.type().element().dtype() == null ? uncounted : filler.space();
    try (Chunk chunk = new Chunk(row -> "row " + row)) {
      Body body = new Body.Read(file, space, chunk, true);
      ArrowArray array =
          file.checked(() -> reader.read(file, leaf, message, scanner.dictionaries(), body));
      Column column = plain.take(leaf, array, message.rows, chunk, space);
      PlainFields.add(leaf, column, null, chunk, filler);
    } catch (DataException bad) {
      throw file.damaged(bad);
    }
  }

  /** Returns how many record batches it passed over. */
  private long pass(long batches) throws IOException {
    if (closed) {
      throw new IllegalStateException("This iterator is closed. Open one for each pass.");
    }
    long skipped = file.isIndexed() ? file.seek(batches) : 0;
    while (!file.isIndexed() && skipped < batches && file.checked(scanner::nextFrame) != null) {
      skipped++;
    }
    passed += skipped;
    return skipped;
  }

  private String place() {
    return file.input + (passed == 0 ? "" : ", record batch " + (passed - 1)) + ": ";
  }
}
