package org.pybridge.internal.adapters.objects;

import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;

/** Copies examples into chunks. The first chunk decides the columns and their types. */
final class Collector implements AutoCloseable {
  private final Store store;
  private final Branch root;

  /** The leaves of each field; null until the first chunk has shown them, if none were named. */
  private List<List<Leaf>> fields;

  private boolean settled;

  Collector(Selection selection, Workspace space) {
    store = new Store(space);
    if (selection.declared() != null) {
      fields = new ArrayList<>();
      for (Field field : selection.declared()) {
        List<Leaf> leaves = new ArrayList<>();
        for (int column = 0; column < field.columns().size(); column++) {
          leaves.add(store.newLeaf(field, column));
        }
        fields.add(leaves);
      }
    }
    root = new Branch(store, "", fields == null ? null : List.copyOf(store.leaves), 0);
  }

  /** Starts a chunk, with room for that many rows. It grows if there are more. */
  void begin(long rows, LongFunction<String> rowName) {
    store.rowName = rowName;
    if (settled) {
      fields.forEach(leaves -> interleave(leaves, rows));
    }
    reserve(rows);
  }

  /** If this throws, only {@link #finish} may follow, for the rows before. */
  void add(Object example) {
    if (store.rows == store.capacity) {
      reserve(2 * store.capacity);
    }
    root.put(store.rows, example);
    store.rows++;
  }

  long rows() {
    return store.rows;
  }

  /** The memory that the chunk has taken so far. */
  long allocated() {
    return store.bytes;
  }

  /** The part of that which its rows fill. It depends on nothing but those. */
  long used() {
    long bytes = 0;
    for (Leaf leaf : store.leaves) {
      bytes += leaf.builder().bytes(store.rows);
    }
    return bytes;
  }

  boolean knowsTypes() {
    return store.unknown == 0;
  }

  /** Lets columns that have had only nulls pass as floats, for rows that are only hashed. */
  void assumeTypes() {
    store.assumesFloats = true;
  }

  /** Ends a chunk of at least one row. */
  Chunk finish() {
    if (!settled) {
      settle();
    }
    Chunk chunk = new Chunk(store.rowName);
    for (List<Leaf> leaves : fields) {
      List<Column> columns = new ArrayList<>(leaves.size());
      for (Leaf leaf : leaves) {
        columns.add(leaf.builder().finish(store.rows));
      }
      chunk.add(leaves.get(0).field, columns);
    }
    store.passTo(chunk);
    return chunk;
  }

  @Override
  public void close() {
    store.close();
  }

  private void settle() {
    if (fields == null) {
      List<Leaf> found = new ArrayList<>();
      root.addLeaves(found);
      fields = found.stream().map(List::of).toList();
    }
    store.leaves.forEach(Leaf::settle);
    settled = true;
  }

  private void reserve(long rows) {
    for (Leaf leaf : store.leaves) {
      leaf.builder().reserve(rows);
    }
    store.capacity = rows;
    store.version++;
  }

  /** Lays a stack's columns out as the stack, if they have one dtype, so that it needs no copy. */
  private void interleave(List<Leaf> leaves, long rows) {
    if (leaves.size() == 1 || !(leaves.get(0).builder() instanceof NumberBuilder first)) {
      return;
    }
    for (Leaf leaf : leaves) {
      if (!(leaf.builder() instanceof NumberBuilder numbers && numbers.dtype == first.dtype)) {
        return;
      }
    }
    Buffer stack = store.ensure(null, rows * leaves.size() * Casts.width(first.dtype));
    for (int i = 0; i < leaves.size(); i++) {
      ((NumberBuilder) leaves.get(i).builder()).interleave(stack, i, leaves.size());
    }
  }
}
