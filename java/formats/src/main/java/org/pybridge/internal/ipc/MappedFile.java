package org.pybridge.internal.ipc;

import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.ArrowArray.Dictionary;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.ipc.Catalog.Block;
import org.pybridge.internal.ipc.IpcFile.Frame;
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
  private final byte[] tail;

  private final long tailStart;

  /** By column. */
  private final Map<String, Dictionaries> dictionaries = new HashMap<>();

  MappedFile(InputFile input) throws IOException {
    this.input = input;
    try (IpcFile file = new IpcFile(input)) {
      handle = file.handle;
      long end = file.checked(file::endOfContent);
      tailStart = Math.max(end - Long.BYTES, 0);
      tail = file.checked(() -> file.copy(tailStart, (int) (end - tailStart)));
      mapping = handle.map();
    }
  }

  /** Returns the arrays of a record batch, with a null for each null among the columns. */
  synchronized ArrowArray[] load(Block block, List<Stored> columns) throws IOException {
    try (IpcFile file = new IpcFile(input)) {
      return file.checked(() -> arraysOf(file, block, columns));
    }
  }

  /** If this is true after some reads, then they were of what the file holds. */
  boolean isWhole() {
    // A copy that faults leaves the zeros, where a read that faults might give the right value.
    byte[] now = new byte[tail.length];
    RawMemory.copyOut(mapping.address() + tailStart, now, 0, now.length);
    return Arrays.equals(now, tail);
  }

  void unmap() {
    mapping.unmap();
  }

  private ArrowArray[] arraysOf(IpcFile file, Block block, List<Stored> columns)
      throws IOException {
    IpcSchema schema = block.file().schema();
    MessageCheck message = block.message(file);
    Frame frame = message.frame();
    Body body = Body.mapped(mapping.address());
    ArrowArray[] arrays = new ArrowArray[columns.size()];
    for (int i = 0; i < arrays.length; i++) {
      Stored column = columns.get(i);
      if (column != null) {
        Scanner.Version version = Dictionaries.versionOf(column, block.dictionaries());
        Dictionary dictionary =
            version == null
                ? Dictionary.EMPTY
                : dictionaries
                    .computeIfAbsent(column.leaf().name(), name -> new Dictionaries())
                    .load(version, column, file, body, schema.isSwapped());
        arrays[i] = body.array(frame, message.column(column), dictionary, schema.isSwapped());
      }
    }
    return arrays;
  }
}
