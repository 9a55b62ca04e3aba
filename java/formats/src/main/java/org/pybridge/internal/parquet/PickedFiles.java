package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.pybridge.internal.adapters.sources.TableFace;

/** The files that {@code where} picked, whose partition columns are those of the whole table. */
@SuppressWarnings("try")
public final class PickedFiles extends TableFace {
  /** {@code others} has a file of each folder that was left out. They are never opened. */
  public PickedFiles(List<Path> paths, List<Path> others) throws IOException {
    super("sources.parquet", new ParquetFiles(paths, null, others));
  }
}
