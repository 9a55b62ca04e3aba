package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.pybridge.internal.adapters.sources.RowFace;
import org.pybridge.internal.buckets.Bucket;

/** The files of {@code sources.arrow}, where all can be mapped. */
@SuppressWarnings("try")
public final class DescribedRows extends RowFace {
  /** {@code origin} is as for {@link Bucket#found}. */
  public DescribedRows(List<Path> paths, List<List<String>> origin) throws IOException {
    super(new MappedRows(Catalog.of(Bucket.found(paths, origin)), null));
  }
}
