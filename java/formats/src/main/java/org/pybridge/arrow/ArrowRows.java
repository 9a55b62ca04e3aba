package org.pybridge.arrow;

import java.nio.file.Path;
import java.util.List;
import org.pybridge.RowSource;
import org.pybridge.internal.adapters.sources.RowFace;
import org.pybridge.internal.launch.Libraries;

/**
 * The rows of uncompressed Arrow IPC files, in the file (Feather) or the stream format, with a
 * field for each column. Several threads may call it.
 *
 * <p>The files are mapped, so they may be larger than memory, and each value is copied once, into
 * its batch. A file that is damaged, or that changes, is an exception that names it. Closing it
 * unmaps the files, and batches stay valid.
 */
@SuppressWarnings("try")
public final class ArrowRows extends RowFace implements RowSource {
  private static final String INSIDES = "org.pybridge.internal.ipc.MappedRows";

  /**
   * Reads the files' metadata, for every column.
   *
   * @param paths the files, in the same order on every rank
   */
  public ArrowRows(List<Path> paths) {
    this(paths, null);
  }

  /**
   * Reads the files' metadata, for some columns. The others are never read, and may be of any type.
   *
   * @param paths the files, in the same order on every rank
   * @param columns their names, such as {@code "user.age"} for a nested one; null for all
   */
  public ArrowRows(List<Path> paths, List<String> columns) {
    super(Libraries.dataset(ArrowRows.class, INSIDES, paths, columns));
  }
}
