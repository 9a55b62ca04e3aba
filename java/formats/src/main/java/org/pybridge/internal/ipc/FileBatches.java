package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.Shard;
import org.pybridge.internal.arrow.ArrayType;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.ArrowLeaf;
import org.pybridge.internal.arrow.BytesType;
import org.pybridge.internal.arrow.PlainFields;
import org.pybridge.internal.arrow.Room;
import org.pybridge.internal.arrow.Runs;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.files.Damage;
import org.pybridge.internal.files.LocalFile;
import org.pybridge.internal.ipc.IpcFile.Frame;
import org.pybridge.internal.pipeline.Filler;

/** One shard of an {@code ArrowFile}: the record batches with {@code i % count == index}. */
public final class FileBatches implements BatchIterator {
  /** What stands behind {@code ArrowFile}. Null {@code columns} are all. */
  public record Source(Path path, List<String> columns) implements BatchSource {
    @Override
    public BatchIterator open(Shard shard) throws IOException {
      IpcFile file = new IpcFile(new LocalFile(path));
      try {
        return new FileBatches(file, columns, shard);
      } catch (IOException | RuntimeException | Error e) {
        try (file) {
          throw e;
        }
      }
    }

    @Override
    public void close() {}
  }

  private record Chosen(Stored stored, ArrayType type, ColumnReader reader) {}

  private final IpcFile file;

  private final IpcSchema schema;
  private final Scanner scanner;
  private final PlainFields plain = new PlainFields(this::place);
  private final List<Chosen> chosen = new ArrayList<>();

  /** For dictionaries and text, which no tensor takes, and which the limit does not count. */
  private final Workspace uncounted = new Workspace();

  private final int shards;

  /** How many batches of other shards come before this one's next. */
  private int gap;

  /** The record batches read or skipped. */
  private long passed;

  private boolean closed;

  private FileBatches(IpcFile file, List<String> columns, Shard shard) throws IOException {
    this.file = file;

    shards = shard.count();
    gap = shard.index();
    schema = IpcSchema.read(file);
    scanner = new Scanner(file, schema);
    for (int column : plain.find(schema.names(), columns)) {
      schema.checkKnown(column, file.input);
      ArrowLeaf leaf = file.checked(() -> schema.leaves(column).get(0));
      file.checked(leaf::layout);
      ArrayType type = plain.typeOf(leaf);
      chosen.add(new Chosen(schema.stored(leaf, type), type, new ColumnReader(uncounted)));
    }
  }

  @Override
  public boolean nextBatch(Batch batch) throws IOException {
    pass(gap);
    gap = shards - 1;
    Frame frame = file.checked(scanner::next);
    if (frame == null) {
      checkUnwritten();
      return false;
    }
    passed++;
    MessageCheck message = file.checked(() -> new MessageCheck(frame, schema.whole()));
    Filler filler = new Filler(batch);
    for (Chosen column : chosen) {
      add(column, message, filler);
    }
    checkUnwritten();
    return true;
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
    chosen.forEach(column -> column.reader().close());
    file.close();
  }

  private void add(Chosen column, MessageCheck message, Filler filler) throws IOException {
    String name = column.stored().leaf().name();
    Workspace space = column.type() instanceof BytesType ? uncounted : filler.space();
    Chunk chunk = new Chunk(row -> "row " + row);
    try {
      Body body = Body.read(file, space, chunk);
      ArrowArray array =
          file.checked(
              () ->
                  column
                      .reader()
                      .read(file, schema, column.stored(), message, scanner.dictionaries(), body));
      Runs rows = Runs.range(0, message.rows()).over(array);
      Column values = plain.take(name, column.type(), rows, new Room(space, chunk, true), true);
      PlainFields.add(name, column.type(), values, chunk, filler);
    } catch (Damage damage) {
      throw file.damaged(damage);
    } finally {
      Filler.close(chunk);
    }
  }

  /** A file that is written over may have sound messages in the same places, with other values. */
  private void checkUnwritten() throws IOException {
    if (file.handle.wasWritten()) {
      throw file.input.changed();
    }
  }

  /** Returns how many record batches it passed over. */
  private long pass(long batches) throws IOException {
    if (closed) {
      throw new IllegalStateException("This iterator is closed. Open one for each pass.");
    }
    long skipped = file.isIndexed() ? file.seek(batches) : 0;
    while (!file.isIndexed() && skipped < batches && file.checked(scanner::next) != null) {
      skipped++;
    }
    passed += skipped;
    return skipped;
  }

  private String place() {
    return file.input + (passed == 0 ? "" : ", record batch " + (passed - 1)) + ": ";
  }
}
