package org.pybridge.internal.buckets;

import java.nio.file.Path;
import java.util.List;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.files.Tree;
import org.pybridge.internal.memory.Budget;

/**
 * One version of an object. A read of any other fails.
 *
 * @param client the number of the Python client that has its credentials
 */
record RemoteFile(int client, Path path, long length, String tag) implements InputFile {
  /** What a handle may hold that reads metadata, for no loader in particular. */
  private static final long METADATA_BYTES = 4 << 20;

  /** The first read near the end fetches about this part of a file, to get a footer at once. */
  private static final int TAIL_PART = 256;

  @Override
  public boolean isRemote() {
    return true;
  }

  @Override
  public Handle open() {
    long tail = Math.min(Math.max(length / TAIL_PART, 32 << 10), 512 << 10);
    Range end = new Range(Math.max(length - tail, 0), length);
    Pieces pieces = new Pieces(new Budget(Long.MAX_VALUE), () -> METADATA_BYTES);
    return new RemoteHandle(
        new Cut(this, List.of(end), tail, tail), pieces, piece -> {}, pieces::close);
  }

  @Override
  public String toString() {
    return Tree.withUrls(path);
  }
}
