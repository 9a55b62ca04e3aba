package org.pybridge.internal.adapters.objects;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.RandomAccess;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.memory.RawMemory;

/** Stores where each list ends, and has another builder store the items. */
final class ListBuilder extends Builder {
  private final Store store;

  /** Items beyond this many would be truncated anyway, and are not read. */
  private final int longest;

  private Builder items;

  /** The class of the last list if that was an array, which then needs no look at its type. */
  private Class<?> array;

  private Buffer offsets;
  private long address;
  private BitSet nulls;

  /** How many items there are, and how many fit. */
  private long end;

  private long room;

  /** The room to give each list, by the last chunk. */
  private double usual;

  ListBuilder(Store store, Field field, int level, ValueType itemType) {
    if (level == Store.DEEPEST) {
      throw unfit("lists more than " + Store.DEEPEST + " deep");
    }
    this.store = store;
    longest = longest(field, level);
    items = new LateBuilder(store, field, level + 1);
    items.declare(itemType, 0);
  }

  @Override
  long reserve(long capacity) {
    boolean fresh = offsets == null;
    offsets = store.ensure(offsets, (capacity + 1) * Long.BYTES);
    address = offsets.address();
    if (fresh) {
      RawMemory.putLong(address, 0);
      items = items.actual();
      room = items.reserve((long) Math.ceil(usual * (double) capacity));
    }
    return offsets.bytes() / Long.BYTES - 1;
  }

  @Override
  void put(long index, Object given) {
    if (given != null && given.getClass() == array) {
      appendArray(given);
    } else {
      appendAny(index, given);
    }
    RawMemory.putLong(address + (index + 1) * Long.BYTES, end);
  }

  private void appendAny(long index, Object given) {
    ValueType type = given == null ? null : ValueType.of(given);
    if (type == null) {
      nulls = nulls == null ? new BitSet() : nulls;
      nulls.set(Math.toIntExact(index));
    } else if (type.kind() == ValueType.Kind.LIST) {
      Object list = type.view().apply(given);
      if (items instanceof LateBuilder) {
        items.declare(
            list.getClass().isArray() ? ValueType.of(list).items().get() : type.items().get(), end);
        items = items.actual();
      }
      append(list);
      array =
          given.getClass().isArray() && !(items instanceof LateBuilder) ? given.getClass() : null;
    } else if (type.kind() == ValueType.Kind.OPTION) {
      appendAny(index, type.view().apply(given));
    } else {
      throw changed(type, "a list");
    }
  }

  @Override
  void declare(ValueType type, long index) {
    if (type.kind() == ValueType.Kind.LIST) {
      items.declare(type.items().get(), end);
    }
  }

  @Override
  void settle(long size) {
    items.settle(end);
  }

  @Override
  boolean hasPlainNumbers() {
    return items.actual().hasPlainNumbers();
  }

  @Override
  long bytes(long size) {
    return size * Long.BYTES + items.bytes(start(size));
  }

  @Override
  Column finish(long size) {
    long count = start(size);
    // Lists of one length get no spare room, which a batch would keep alive.
    boolean regular =
        size > 0 && count == size * start(1) && start(size / 2) == size / 2 * start(1);
    usual = (double) count / (double) Math.max(size, 1) * (regular ? 1 : 1.125);
    Column column = Column.Lists.varying(items.finish(count), size, offsets, nulls);
    offsets = null;
    nulls = null;
    end = 0;
    return column;
  }

  private long start(long index) {
    return RawMemory.getLong(address + index * Long.BYTES);
  }

  private void appendArray(Object list) {
    int count = makeRoom(Array.getLength(list));
    items.putArray(end, list, count);
    end += count;
  }

  private void append(Object list) {
    int count;
    if (list.getClass().isArray()) {
      appendArray(list);
      return;
    } else if (list instanceof List<?> indexed && list instanceof RandomAccess) {
      count = makeRoom(indexed.size());
      items.putList(end, indexed, count);
    } else if (list instanceof ByteBuffer bytes) {
      if (!(items instanceof NumberBuilder numbers)) {
        throw changed(ValueType.of(list), "another list");
      }
      count = makeRoom(bytes.remaining());
      numbers.putBytes(end, bytes, count);
    } else {
      Iterator<?> rest = list instanceof Iterable<?> all ? all.iterator() : (Iterator<?>) list;
      for (int i = 0; i < longest && rest.hasNext(); i++, end++) {
        makeRoom(1);
        items.put(end, rest.next());
      }
      return;
    }
    end += count;
  }

  /** Returns how many of a list's items are to be stored. */
  private int makeRoom(int length) {
    int count = Math.min(length, longest);
    if (end + count > room) {
      room = items.reserve(end + count);
    }
    return count;
  }

  private static int longest(Field field, int level) {
    List<Long> shape = field.shape();
    if (!field.truncate() || shape == null || level >= shape.size()) {
      return Integer.MAX_VALUE;
    }
    // A flat list may fill a shape of several dimensions.
    double flat = shape.stream().mapToDouble(size -> (double) size).reduce(1, (a, b) -> a * b);
    return (int) Math.max((double) shape.get(level), level == 0 ? flat : 0);
  }
}
