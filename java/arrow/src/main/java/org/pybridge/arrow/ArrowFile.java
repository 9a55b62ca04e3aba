package org.pybridge.arrow;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.Shard;

/**
 * An Arrow IPC file, in the file (Feather) or the stream format, with the fields of {@link
 * ArrowBatches}. Its record batches are dealt to the shards in turn. Any thread may call it.
 */
public final class ArrowFile implements BatchSource {
  private static final String FILE_MAGIC = "ARROW1";
  private static final String STREAM_MAGIC = "\377\377\377\377";

  private final Path path;

  /** Null for all. */
  private final List<String> columns;

  /**
   * Reads every column.
   *
   * @param path the file
   */
  public ArrowFile(Path path) {
    this.path = path;
    this.columns = null;
  }

  /**
   * Reads some columns. The others may be of any type.
   *
   * @param path the file
   * @param columns their names, in the order of the fields
   */
  public ArrowFile(Path path, List<String> columns) {
    if (columns.isEmpty() || Set.copyOf(columns).size() < columns.size()) {
      throw new IllegalArgumentException(
          "The columns are " + columns + ". Name at least one, and each only once.");
    }
    this.path = path;
    this.columns = List.copyOf(columns);
  }

  @Override
  public BatchIterator open(Shard shard) throws IOException {
    ArrowBatches.checkNioIsOpen(null);
    boolean indexed = hasIndex();
    Recycler memory = new Recycler();
    BufferAllocator allocator = memory.newAllocator();
    FileChannel channel = FileChannel.open(path);
    if (indexed) {
      SeekingReader reader = new SeekingReader(channel, allocator);
      return new DealtBatches(
          new ArrowBatches(reader, allocator, columns), reader::skip, shard, memory);
    }
    ArrowBatches all =
        new ArrowBatches(new ArrowStreamReader(channel, allocator), allocator, columns);
    return new DealtBatches(all, all::skip, shard, memory);
  }

  /** Does nothing: each iterator has a file and an allocator of its own. */
  @Override
  public void close() {}

  /** Arrow's stream reader would take any other file's first bytes for a length to allocate. */
  private boolean hasIndex() throws IOException {
    try (InputStream in = Files.newInputStream(path)) {
      String start = new String(in.readNBytes(FILE_MAGIC.length()), ISO_8859_1);
      if (!start.equals(FILE_MAGIC) && !start.startsWith(STREAM_MAGIC)) {
        throw new IOException(
            path
                + " is not an Arrow IPC file or stream. Write it with pyarrow.ipc or as Feather 2;"
                + " read Parquet and CSV with JdbcSource and DuckDB.");
      }
      return start.equals(FILE_MAGIC);
    }
  }
}
