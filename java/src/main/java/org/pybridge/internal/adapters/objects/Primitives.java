package org.pybridge.internal.adapters.objects;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.pybridge.DType;
import org.pybridge.internal.adapters.values.Members.Member;
import org.pybridge.internal.adapters.values.Reflection;
import org.pybridge.internal.adapters.values.Scalar;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.memory.RawMemory;

/**
 * Copies the primitive members of one class into their columns, with no boxing.
 *
 * <p>One method handle reads and stores a group of members. The JIT compiles a handle that is
 * called often as a unit, much as if the code were written by hand, so handles last as long as the
 * class.
 */
final class Primitives {
  /** The JIT stops inlining in a much larger group. */
  private static final int GROUP = 20;

  /** By the name, dtype and stride of each member in a group. */
  private static final ClassValue<Map<List<Object>, MethodHandle>> HANDLES =
      new ClassValue<>() {
        @Override
        protected Map<List<Object>, MethodHandle> computeValue(Class<?> type) {
          return new ConcurrentHashMap<>();
        }
      };

  /** A member, and where it goes. */
  record Copy(Member member, Leaf leaf) {}

  private final Collector collector;
  private final Class<?> owner;
  private final List<Copy> copies;
  private final MethodHandle[] groups;

  /** For each group, the address of each member's column. */
  private final long[][] places;

  /** Those that the handles were made for. As constants they spare a load and a product each. */
  private final long[] strides;

  private long version = -1;

  Primitives(Collector collector, Class<?> owner, List<Copy> copies) {
    this.collector = collector;
    this.owner = owner;
    this.copies = copies;
    groups = new MethodHandle[(copies.size() + GROUP - 1) / GROUP];
    places = new long[groups.length][GROUP];
    strides = new long[copies.size()];
  }

  void copy(Object record) {
    if (version != collector.version()) {
      locate();
    }
    try {
      for (int i = 0; i < groups.length; i++) {
        groups[i].invokeExact(record, places[i], collector.rows());
      }
    } catch (DataException bad) {
      // One by one, the leaf that has the value names itself.
      copies.forEach(copy -> copy.leaf.put(copy.member.getter().apply(record)));
    } catch (Throwable t) {
      throw Reflection.rethrow(t);
    }
  }

  private void locate() {
    for (int i = 0; i < copies.size(); i++) {
      ColumnBuilder numbers = copies.get(i).leaf.builder;
      numbers.reserve(collector.capacity() - numbers.size());
      places[i / GROUP][i % GROUP] = numbers.address(0);
      if (strides[i] != numbers.stride()) {
        strides[i] = numbers.stride();
        groups[i / GROUP] = null;
      }
    }
    Arrays.setAll(groups, i -> groups[i] == null ? handleOf(i) : groups[i]);
    version = collector.version();
  }

  private MethodHandle handleOf(int index) {
    List<Copy> group = copies.subList(index * GROUP, Math.min((index + 1) * GROUP, copies.size()));
    List<Object> key = new ArrayList<>();
    for (Copy copy : group) {
      key.add(List.of(copy.member.name(), copy.leaf.builder.dtype(), copy.leaf.builder.stride()));
    }
    return HANDLES.get(owner).computeIfAbsent(key, unused -> join(group, 0, group.size()));
  }

  /** Returns a handle that takes a record, the group's places and the row. */
  private static MethodHandle join(List<Copy> group, int from, int end) {
    if (end - from > 1) {
      int middle = (from + end) / 2;
      return MethodHandles.foldArguments(join(group, middle, end), join(group, from, middle));
    }
    MethodHandle getter = group.get(from).member.primitive();
    Class<?> own = getter.type().returnType();
    MethodHandle store =
        MethodHandles.explicitCastArguments(
            storer(own, group.get(from).leaf.builder.dtype()),
            methodType(void.class, long.class, own));
    store = MethodHandles.filterArguments(store, 1, getter.asType(methodType(own, Object.class)));
    MethodHandle address =
        MethodHandles.insertArguments(
            find(
                Primitives.class,
                "address",
                long.class,
                int.class,
                long.class,
                long[].class,
                long.class),
            0,
            from,
            group.get(from).leaf.builder.stride());
    return MethodHandles.permuteArguments(
        MethodHandles.collectArguments(store, 0, address),
        methodType(void.class, Object.class, long[].class, long.class),
        1,
        2,
        0);
  }

  /** Takes an address, and a value to which Java's cast from {@code own} is the right one. */
  private static MethodHandle storer(Class<?> own, DType dtype) {
    boolean real = own == float.class || own == double.class;
    if (dtype == DType.FLOAT32 && own == double.class) {
      return find(Primitives.class, "putNarrowed", void.class, long.class, double.class);
    } else if (dtype == DType.FLOAT32) {
      return find(RawMemory.class, "putFloat", void.class, long.class, float.class);
    } else if (dtype == DType.FLOAT64) {
      return find(Primitives.class, "putDouble", void.class, long.class, double.class);
    } else if (dtype == DType.INT64 && !real) {
      return find(RawMemory.class, "putLong", void.class, long.class, long.class);
    } else if (dtype == Scalar.of(own).type.dtype()) {
      return switch (dtype) {
        case INT32 -> find(RawMemory.class, "putInt", void.class, long.class, int.class);
        case INT16 -> find(RawMemory.class, "putShort", void.class, long.class, short.class);
        default -> find(RawMemory.class, "putByte", void.class, long.class, byte.class);
      };
    }
    Class<?> wide = real ? double.class : long.class;
    return find(Casts.class, "put", void.class, DType.class, long.class, wide).bindTo(dtype);
  }

  private static MethodHandle find(
      Class<?> owner, String name, Class<?> result, Class<?>... parameters) {
    try {
      return MethodHandles.lookup().findStatic(owner, name, methodType(result, parameters));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(name, e);
    }
  }

  static long address(int place, long stride, long[] places, long row) {
    return places[place] + row * stride;
  }

  static void putNarrowed(long address, double value) {
    RawMemory.putFloat(address, Casts.toFloat(value));
  }

  static void putDouble(long address, double value) {
    RawMemory.putLong(address, Double.doubleToRawLongBits(value));
  }
}
