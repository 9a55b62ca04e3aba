package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.ipc.Catalog.Block;
import org.pybridge.internal.memory.Mapping;
import org.pybridge.internal.memory.RawMemory;

/** One file in memory. Several threads may call it, until it is unmapped. */
final class MappedFile {

  final InputFile input;

  /** Closed, and kept to tell of writes. */
  final InputFile.Handle handle;

  /** When the file was last found unwritten, by {@link System#nanoTime}. */
  volatile long foundUnwritten = System.nanoTime();

  private final Mapping mapping;

  /** The file's last bytes that are not zero, and where they are. A cut takes or zeroes them. */
  private final ByteBuffer tail;

  private final long tailStart;

  /** By column. */
  private final Map<String, ColumnReader> readers = new HashMap<>();

  MappedFile(InputFile input) throws IOException {
    this.input = input;
    try (IpcFile file = new IpcFile(input)) {
      handle = file.handle;
      long end = file.checked(this::endOfContent);
      tailStart = Math.max(end - Long.BYTES, 0);
      tail = file.checked(() -> handle.bytes(tailStart, (int) (end - tailStart)));
      mapping = handle.map();
    }
  }

  synchronized ArrowArray[] load(Block block, ChosenColumns chosen) throws IOException {
    try (IpcFile file = new IpcFile(input)) {
      return chosen.read(file, block, readers, null, new Body.Mapped(mapping.address()));
    }
  }

  /** If this is true after some reads, then they were of what the file holds. */
  boolean isWhole() {
    // A copy that faults leaves the zeros, where a read that faults might give the right value.
    byte[] now = new byte[tail.limit()];
    RawMemory.copyOut(mapping.address() + tailStart, now, 0, now.length);
    return tail.equals(ByteBuffer.wrap(now));
  }

  void unmap() {
    mapping.unmap();
  }

  /** Where the last byte that is not zero ends. */
  private long endOfContent() throws IOException {
    long end = input.length();
    while (end > 0) {
      int length = (int) Math.min(end, 4096);
      ByteBuffer block = handle.bytes(end - length, length);
      for (int i = length - 1; i >= 0; i--, end--) {
        if (block.get(i) != 0) {
          return end;
        }
      }
    }
    return end;
  }
}
