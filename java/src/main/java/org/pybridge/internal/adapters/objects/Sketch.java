package org.pybridge.internal.adapters.objects;

import java.io.File;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Array;
import java.net.URI;
import java.net.URL;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.adapters.values.ClassMembers;
import org.pybridge.internal.adapters.values.Kafka;
import org.pybridge.internal.adapters.values.Members.Member;
import org.pybridge.internal.adapters.values.Reflection;
import org.pybridge.internal.adapters.values.Scalar;
import org.pybridge.internal.adapters.values.ValueType;
import org.pybridge.internal.adapters.values.ValueType.Kind;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.dataset.RowMethod;

/**
 * A hash of objects of any kind, which is the same in every JVM. What a map gets need not make
 * columns, so this passes over whatever it cannot read.
 */
final class Sketch {
  // It reads so many values of an example, and items of a list.
  private static final int MOST_VALUES = 1024;
  private static final int MOST_ITEMS = 64;

  private static final int MOST_SHAPES = 64;
  private static final long ODD = 0x9e3779b97f4a7c15L;

  private static final VarHandle WORDS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private static final ClassValue<Boolean> IS_SET =
      Reflection.perClass(
          type -> Set.class.isAssignableFrom(type) || Reflection.is(type, "scala.collection.Set"));

  /** Whether the objects go to a map. If not, the selection tells which of their members count. */
  private final boolean mapped;

  /**
   * Whether it calls only getters that return a field. Others may do costly work, or use up data.
   */
  private final boolean storedOnly;

  private final Selection selection;
  private final Scope root = new Scope("");
  private long hash;
  private int left;

  Sketch(List<RowMethod.Call> calls, boolean storedOnly, Selection selection) {
    mapped = calls.stream().anyMatch(call -> !call.method().filter());
    this.storedOnly = storedOnly || mapped;
    this.selection = selection;
  }

  void add(Object example) {
    left = MOST_VALUES;
    hash = Permutation.derive(hash, attempt(UnaryOperator.identity(), example, root, 0));
  }

  /** The hash of one example alone. A new sketch would have to find its members again. */
  long hashOf(Object example) {
    hash = 0;
    add(example);
    return hash;
  }

  long hash() {
    return hash;
  }

  private long attempt(UnaryOperator<Object> getter, Object owner, Scope scope, int depth) {
    try {
      return visit(getter.apply(owner), scope, depth);
    } catch (Exception unreadable) {
      return 2; // The method may never call this getter.
    }
  }

  private long visit(Object given, Scope scope, int depth) {
    if (given == null || depth == ValueType.DEEPEST || left-- <= 0) {
      return 0;
    } else if (given instanceof Long whole) {
      return whole;
    } else if (given instanceof String
        || given instanceof Integer
        || given instanceof Float
        || given instanceof Double) {
      return given.hashCode();
    } else if (given instanceof byte[] bytes && bytes.length >= Long.BYTES) {
      return ofBytes(bytes);
    }
    ValueType type = ValueType.of(given);
    return switch (type.kind()) {
      case OPTION -> visit(type.view().apply(given), scope, depth);
      case NUMBER, TEXT -> ofScalar(given, type, depth);
      case LIST -> ofList(given, type, scope, depth);
      case RECORD, SCHEMA, MAP -> ofMembers(given, type, scope, depth);
      default -> nameOf(given).hashCode();
    };
  }

  private long ofScalar(Object value, ValueType type, int depth) {
    boolean isTime =
        type.kind() == Kind.NUMBER && !type.scalar().isPlain() && type.scalar() != Scalar.DATE;
    if (mapped && depth > 0 && isTime) {
      return 4; // It may be the time of reading, or how long that took.
    }
    Object view = type.view().apply(value);
    boolean hashesByValue =
        view instanceof Instant || view instanceof LocalDate || view instanceof LocalDateTime;
    return (hashesByValue ? view : String.valueOf(view)).hashCode();
  }

  private long ofList(Object list, ValueType type, Scope scope, int depth) {
    Object view = type.view().apply(list);
    Class<?> items = view.getClass().getComponentType();
    if (items != null && items.isPrimitive()) {
      return ofPrimitives(view, items);
    } else if (IS_SET.get(list.getClass())) {
      return 3; // Its order may differ from one JVM to the next.
    }
    long sum = 1;
    Iterator<?> rest = ValueType.itemsOf(list);
    for (int i = 0; i < MOST_ITEMS && rest.hasNext(); i++) {
      sum = sum * ODD + visit(rest.next(), scope, depth + 1);
    }
    return sum;
  }

  /** Of a long array it reads the start and the middle. */
  private static long ofPrimitives(Object array, Class<?> items) {
    int length = Array.getLength(array);
    Object sample = array;
    if (length > MOST_ITEMS) {
      sample = Array.newInstance(items, MOST_ITEMS);
      System.arraycopy(array, 0, sample, 0, MOST_ITEMS / 2);
      System.arraycopy(array, length / 2, sample, MOST_ITEMS / 2, MOST_ITEMS / 2);
    }
    return length * ODD + Arrays.deepHashCode(new Object[] {sample});
  }

  /** As {@link #ofPrimitives}, a word at a time: messages are mostly bytes. */
  private static long ofBytes(byte[] bytes) {
    long sum = bytes.length;
    int half = bytes.length / 2;
    int last = bytes.length - Long.BYTES;
    for (int at = 0; at < Math.min(bytes.length - half, MOST_ITEMS / 2); at += Long.BYTES) {
      sum = Long.rotateLeft(sum * ODD, 29) + (long) WORDS.get(bytes, at);
      sum = Long.rotateLeft(sum * ODD, 29) + (long) WORDS.get(bytes, Math.min(half + at, last));
    }
    return sum;
  }

  /** The order of the members does not count. */
  private long ofMembers(Object value, ValueType type, Scope scope, int depth) {
    Object record = type.kind() == Kind.MAP ? type.view().apply(value) : value;
    long sum = 0;
    for (Chosen one : scope.chosen(value, type)) {
      sum += Permutation.derive(one.name, attempt(one.getter, record, one.scope, depth + 1));
    }
    return sum;
  }

  private boolean isRead(String prefix) {
    return selection.declared() == null
        || selection.declared().stream()
            .flatMap(field -> field.columns().stream())
            .anyMatch(column -> (column + ".").startsWith(prefix));
  }

  /** Machines may keep the same files in different folders. */
  private static String nameOf(Object value) {
    if (value instanceof Path path) {
      return String.valueOf(path.getFileName());
    } else if (value instanceof File file) {
      return file.getName();
    } else if (value instanceof URI || value instanceof URL) {
      return value.toString().replaceFirst("\\?.*", "").replaceFirst(".*/", "");
    }
    return "";
  }

  private record Chosen(long name, UnaryOperator<Object> getter, Scope scope) {}

  /** A place within the examples. It remembers which members count there, which is slow to find. */
  private final class Scope {
    /** What the names of its columns start with. */
    private final String prefix;

    /** By a record's class, a schema, or a map's keys. */
    private final Map<Object, List<Chosen>> known = new HashMap<>();

    // Spares the look-up, as one place mostly has one class.
    private Class<?> lastClass;
    private List<Chosen> ofLastClass;

    Scope(String prefix) {
      this.prefix = prefix;
    }

    List<Chosen> chosen(Object value, ValueType type) {
      Object shape = type.kind() == Kind.RECORD ? value.getClass() : type.view().apply(value);
      if (type.kind() == Kind.RECORD && value.getClass() == lastClass) {
        return ofLastClass;
      }
      shape = shape instanceof Map<?, ?> map ? new ArrayList<>(map.keySet()) : shape;
      if (known.size() > MOST_SHAPES) {
        known.clear();
      }
      ofLastClass = known.computeIfAbsent(shape, key -> choose(value, type));
      lastClass = shape instanceof Class<?> own ? own : null;
      return ofLastClass;
    }

    private List<Chosen> choose(Object value, ValueType type) {
      List<Chosen> chosen = new ArrayList<>();
      for (Member member : type.membersOf(value).byName().values()) {
        String inner = prefix + member.name() + ".";
        boolean isSafe =
            !storedOnly
                || type.kind() != Kind.RECORD
                || ClassMembers.hasField(value.getClass(), member.name());
        if (isSafe
            && (mapped || isRead(inner) || Kafka.isOffset(value.getClass(), member.name()))) {
          chosen.add(new Chosen(member.name().hashCode(), member.getter(), new Scope(inner)));
        }
      }
      return chosen;
    }
  }
}
