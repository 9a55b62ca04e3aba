package org.pybridge.internal.adapters.objects;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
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
      Reflection.perClass(type -> new ConcurrentHashMap<>());

  private static final MethodHandle ADDRESS =
      Reflection.own(Primitives.class, "address", int.class, long.class, long[].class, long.class);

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
    return HANDLES.get(owner).computeIfAbsent(key, unused -> join(group));
  }

  /** Returns a handle that takes a record, the group's places and the row. */
  private static MethodHandle join(List<Copy> group) {
    return Reflection.inTurn(
        IntStream.range(0, group.size()).mapToObj(i -> copier(group.get(i), i)).toList());
  }

  private static MethodHandle copier(Copy copy, int place) {
    ColumnBuilder numbers = copy.leaf.builder;
    MethodHandle getter = copy.member.primitive();
    Class<?> own = getter.type().returnType();
    MethodHandle store =
        MethodHandles.explicitCastArguments(
            storer(own, numbers.dtype()), methodType(void.class, long.class, own));
    store = MethodHandles.filterArguments(store, 1, getter.asType(methodType(own, Object.class)));
    MethodHandle address = MethodHandles.insertArguments(ADDRESS, 0, place, numbers.stride());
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
      return Reflection.own(Primitives.class, "putNarrowed", long.class, double.class);
    } else if (dtype == DType.FLOAT32) {
      return Reflection.own(RawMemory.class, "putFloat", long.class, float.class);
    } else if (dtype == DType.FLOAT64) {
      return Reflection.own(Primitives.class, "putDouble", long.class, double.class);
    } else if (dtype == DType.INT64 && !real) {
      return Reflection.own(RawMemory.class, "putLong", long.class, long.class);
    } else if (dtype == Scalar.of(own).type.dtype()) {
      return switch (dtype) {
        case INT32 -> Reflection.own(RawMemory.class, "putInt", long.class, int.class);
        case INT16 -> Reflection.own(RawMemory.class, "putShort", long.class, short.class);
        default -> Reflection.own(RawMemory.class, "putByte", long.class, byte.class);
      };
    }
    Class<?> wide = real ? double.class : long.class;
    return Reflection.own(Casts.class, "put", DType.class, long.class, wide).bindTo(dtype);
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
