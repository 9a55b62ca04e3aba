package org.pybridge.internal.adapters.objects;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Workspace;

/** What all columns of one {@link Collector} share: the memory of the chunk that is being made. */
final class Store implements AutoCloseable {
  /** Records and lists may lie this deep within one another. */
  static final int DEEPEST = 16;

  final List<Leaf> leaves = new ArrayList<>();

  /** The unit that was last declared for each column that has one. */
  final Map<String, String> units = new HashMap<>();

  /** Names a row of the chunk in an error. */
  LongFunction<String> rowName;

  /** The rows that are complete. */
  long rows;

  /** The rows for which every leaf has room. */
  long capacity;

  /** Changes whenever a leaf's memory may have moved. */
  long version;

  /** The bytes of the buffers, and of the text that is kept on the heap. */
  long bytes;

  /** How many types are not known yet. */
  int unknown;

  /** Whether a type that stays unknown is taken to be a float's, and is no error. */
  boolean assumesFloats;

  private final Workspace space;
  private final List<Buffer> buffers = new ArrayList<>();

  Store(Workspace space) {
    this.space = space;
  }

  Leaf newLeaf(Field field, int column) {
    Leaf leaf = new Leaf(this, field, column);
    leaves.add(leaf);
    leaf.builder().reserve(capacity);
    return leaf;
  }

  /** Returns the buffer, or a new one for null, with at least that many bytes and its contents. */
  Buffer ensure(Buffer buffer, long needed) {
    if (buffer == null) {
      buffer = space.allocate(needed);
      buffers.add(buffer);
    } else {
      long before = buffer.bytes();
      buffer.ensure(needed, before);
      bytes -= before;
    }
    bytes += buffer.bytes();
    return buffer;
  }

  /** Gives the buffers and the units to a chunk, and starts afresh. */
  void passTo(Chunk chunk) {
    if (!units.isEmpty()) {
      for (Leaf leaf : leaves) {
        String unit = units.get(leaf.name());
        if (unit != null && leaf.builder().hasPlainNumbers()) {
          chunk.noteUnit(leaf.name(), unit);
        }
      }
    }
    buffers.forEach(chunk::own);
    buffers.clear();
    bytes = capacity = rows = 0;
  }

  @Override
  public void close() {
    buffers.forEach(Buffer::close);
    buffers.clear();
  }
}
