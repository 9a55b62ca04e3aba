package org.pybridge.internal.adapters.objects;

import java.util.List;
import org.pybridge.internal.column.Field;

/** Where no fields were named, a member that may turn out to be one column, or a record of them. */
final class Undecided implements Sink {
  private final Store store;
  private final String name;
  private final int depth;
  private Sink actual;

  Undecided(Store store, String name, int depth) {
    this.store = store;
    this.name = name;
    this.depth = depth;
    store.unknown++;
  }

  /** The sink that does the work, which is another once the type is known. */
  Sink actual() {
    return actual == null ? this : actual;
  }

  @Override
  public void put(long row, Object value) {
    if (actual == null && value != null) {
      Object content = ValueType.unwrap(value);
      if (content == null) {
        declare(ValueType.of(value).items().get(), row);
      } else if (ValueType.of(content).hasMembers()) {
        become(new Branch(store, name + ".", null, depth));
      } else {
        become(store.newLeaf(Field.of(name), 0));
      }
    }
    if (actual != null) {
      actual.put(row, value);
    }
  }

  @Override
  public void declare(ValueType type, long row) {
    if (actual == null && type.hasMembers()) {
      become(new Branch(store, name + ".", null, depth));
    } else if (actual == null && type.kind() != ValueType.Kind.OPEN) {
      become(store.newLeaf(Field.of(name), 0));
    }
    if (actual != null) {
      actual.declare(type, row);
    }
  }

  @Override
  public void addLeaves(List<Leaf> leaves) {
    if (actual == null) {
      become(store.newLeaf(Field.of(name), 0));
    }
    actual.addLeaves(leaves);
  }

  /** The rows so far were null, as either kind of sink assumes of those before its first. */
  private void become(Sink sink) {
    actual = sink;
    store.unknown--;
  }
}
