package org.pybridge.arrow;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.Shard;
import org.pybridge.internal.adapters.sources.DatasetIterator;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.launch.Libraries;

/**
 * An Arrow IPC file, in the file (Feather) or the stream format, with the fields of {@link
 * ArrowBatches}. Its record batches are dealt to the shards in turn. A loader's fields read the
 * columns directly, so a fill applies to their nulls. Any thread may call it.
 *
 * <p>Either byte order is read. Damage is an {@link IOException} that names the file.
 */
public final class ArrowFile implements BatchSource {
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
   * Reads some columns. The others are not read, and may be of any type.
   *
   * @param path the file
   * @param columns their names, such as {@code "user.age"} for a nested one, in the order of the
   *     fields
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
    String insides = "org.pybridge.internal.ipc.FileBatches";
    try {
      Dataset file = (Dataset) Libraries.construct(ArrowFile.class, insides, path, columns);
      return new DatasetIterator(path.toString(), file, shard).owningDataset();
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  /** Does nothing: each iterator has a file of its own. */
  @Override
  public void close() {}
}
