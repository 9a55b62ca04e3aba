package org.pybridge.internal.ipc;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.ArrowArray.Dictionary;
import org.pybridge.internal.arrow.ArrowArray.Memory;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.ipc.IpcFile.Frame;
import org.pybridge.internal.ipc.MessageCheck.Extent;
import org.pybridge.internal.ipc.MessageCheck.Part;
import org.pybridge.internal.memory.RawMemory;

/** A way to the bytes of a file's buffers, of which it touches only those that it is asked for. */
interface Body {
  /** Returns the plain bytes of a buffer that is not empty, and starts at a byte of the file. */
  Memory memory(long position, long bytes, int codec, Part part) throws IOException;

  /** Points into a file that is mapped from an address on. */
  static Body mapped(long address) {
    return (position, bytes, codec, part) -> {
      if (codec != IpcFile.PLAIN) {
        throw part.damage("is compressed, and was not when the file was first read");
      }
      return new Memory(address + position, bytes, null);
    };
  }

  /** Reads each buffer into memory of its own, which a batch may take over. */
  static Body read(IpcFile file, Workspace space, Chunk owner) {
    return (position, bytes, codec, part) -> {
      Decompression.checkFits(bytes, space, part);
      Buffer stored = owner.own(space.allocate(bytes));
      // A ByteBuffer holds under 2 GiB.
      for (long done = 0, most = 1 << 30; done < bytes; done += most) {
        int count = (int) Math.min(most, bytes - done);
        file.handle.read(
            position + done, RawMemory.asBuffer(stored.address() + done, count, stored));
      }
      return codec == IpcFile.PLAIN
          ? new Memory(stored.address(), bytes, stored)
          : Decompression.apply(codec, stored, bytes, part, space, owner);
    };
  }

  /** {@code dictionary} is for the innermost array, if that is encoded. */
  default ArrowArray array(Frame frame, Part part, Dictionary dictionary, boolean swapped)
      throws IOException {
    int codec = frame.codec();
    List<Memory> buffers = new ArrayList<>(part.buffers().size());
    for (Extent extent : part.buffers()) {
      buffers.add(
          extent.length() == 0
              ? Memory.NONE
              : memory(frame.body() + extent.offset(), extent.length(), codec, part));
    }
    return new ArrowArray(
        part.column(),
        part.layout(),
        part.length(),
        part.nulls(),
        buffers,
        part.child() == null ? null : array(frame, part.child(), dictionary, swapped),
        part.layout().isEncoded() ? dictionary : null,
        swapped);
  }
}
