package org.pybridge.arrow;

import java.nio.file.Path;
import java.util.List;
import org.pybridge.BatchSource;
import org.pybridge.Shard;
import org.pybridge.internal.adapters.sources.TableFace;
import org.pybridge.internal.launch.Libraries;

/**
 * The rows of Parquet files, with Hive's partition folders as further columns.
 *
 * <p>Shards get equal numbers of rows, to within one, and a {@linkplain Shard#shuffled shuffled}
 * shard gets other row groups in each epoch. An iterator gives batches of 1,024 rows with a field
 * for each column, and its {@code skip} seeks. A loader with a {@code batch_size} reads the columns
 * directly. Several threads may open shards of one source.
 */
@SuppressWarnings("try")
public final class ParquetSource extends TableFace implements BatchSource {
  private static final String INSIDES = "org.pybridge.internal.parquet.ParquetFiles";

  /**
   * Reads the footers of some files. A file that cannot be read is an unchecked exception that
   * names it.
   *
   * @param paths files, or folders to search, in the same order on every rank
   */
  public ParquetSource(List<Path> paths) {
    this(paths, null);
  }

  /**
   * As {@link #ParquetSource(List)}, for some of the columns. The others are never read.
   *
   * @param paths files, or folders to search, in the same order on every rank
   * @param columns their names, such as {@code "user.age"} for a nested one; null for all
   */
  public ParquetSource(List<Path> paths, List<String> columns) {
    super("ParquetSource", Libraries.dataset(ParquetSource.class, INSIDES, paths, columns));
  }
}
