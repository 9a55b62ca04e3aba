package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.pybridge.internal.adapters.sources.TableFace;
import org.pybridge.internal.buckets.Bucket;

/** The files of {@code sources.parquet} or {@code delta}, which Python has found and had judged. */
@SuppressWarnings("try")
public final class DescribedFiles extends TableFace {
  /**
   * @param origin as for {@link Bucket#found}
   * @param others a file of each folder that {@code where} left out. They are never opened
   */
  public DescribedFiles(List<Path> paths, List<List<String>> origin, List<Path> others)
      throws IOException {
    this(paths, origin, others, null);
  }

  /** Some files of a Delta table, with what its log says of them. */
  public DescribedFiles(List<Path> paths, List<List<String>> origin, List<Path> others, byte[] log)
      throws IOException {
    super(
        log == null ? "sources.parquet" : "sources.delta",
        new ParquetFiles(() -> Bucket.found(paths, origin), null, others, log));
  }
}
