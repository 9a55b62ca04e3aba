package org.pybridge.internal.adapters.sources;

import static org.pybridge.internal.Access.INSIDES;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.Tensor;
import org.pybridge.internal.Causes;
import org.pybridge.internal.Overwritten;
import org.pybridge.internal.adapters.foreign.ForeignMemory;
import org.pybridge.internal.adapters.foreign.JavaCppPointers;
import org.pybridge.internal.memory.Leases;
import org.pybridge.internal.memory.RawMemory;

/**
 * Adapts a class whose {@code nextBatch()} returns a JavaCPP pointer, or null at the end.
 *
 * <p>Such a class may overwrite a pointer that it returned before, and that can be detected only
 * when it returns the pointer again. So a pointer counts as held unless Python released it before
 * the call began. It is not freed until that call has returned, nor while the source keeps it in a
 * field.
 */
@SuppressWarnings("try")
final class PointerIterator implements BatchIterator {
  private static final String FIELD = "data";
  private static final int LARGEST_RING = 16;

  /** A tensor's claim on a pointer, and further references that outlast the claim. */
  private record Use(Object pointer, AutoCloseable claim, AutoCloseable references) {}

  private final Object source;
  private final Method next;
  private final AtomicBoolean trusted;

  /** Uses that have ended. Guarded by {@code this}, like {@link #closed}. */
  private final List<Use> spent = new ArrayList<>();

  private boolean closed;

  private final List<Field> fields = new ArrayList<>();

  /** Released pointers that the source still has in a field, and so may fill again. */
  private final IdentityHashMap<Object, Use> inFields = new IdentityHashMap<>();

  private boolean peeked;
  private Tensor second;
  private Throwable secondFailure;

  /**
   * Unless {@code trusted}, the first batch is withheld until the second shows that the source does
   * not overwrite it.
   */
  PointerIterator(Object source, AtomicBoolean trusted) {
    this.source = source;
    this.next = nextMethod(source.getClass());
    this.trusted = trusted;
    next.setAccessible(true);
    for (Class<?> type = source.getClass(); type != null; type = type.getSuperclass()) {
      Arrays.stream(type.getDeclaredFields()).filter(Field::trySetAccessible).forEach(fields::add);
    }
  }

  /** The class's {@code nextBatch()} if it returns a pointer, else null. */
  static Method nextMethod(Class<?> type) {
    return Arrays.stream(type.getMethods())
        .filter(method -> method.getName().equals("nextBatch") && method.getParameterCount() == 0)
        .filter(method -> JavaCppPointers.isPointer(method.getReturnType()))
        .findFirst()
        .orElse(null);
  }

  @Override
  public boolean nextBatch(Batch batch) throws Exception {
    try (Tensor tensor = peeked ? takeSecond() : trusted.get() ? fetch() : probe()) {
      if (tensor != null) {
        batch.put(FIELD, tensor);
      }
      return tensor != null;
    }
  }

  @Override
  public void close() throws Exception {
    synchronized (this) {
      closed = true;
    }
    try (Tensor unused = second;
        AutoCloseable pointers = endClaims()) {
      if (source instanceof AutoCloseable closeable) {
        closeable.close();
      }
    }
  }

  private Tensor probe() throws Exception {
    Tensor first = fetch();
    if (first == null) {
      return null;
    }
    Tensor copy;
    try {
      copy = Tensor.empty(first.dtype(), first.numel());
    } catch (RuntimeException | Error e) {
      first.close();
      throw e;
    }
    RawMemory.copy(INSIDES.address(first), INSIDES.address(copy), INSIDES.bytes(first));
    peeked = true;
    try {
      second = fetch();
      trusted.set(true);
    } catch (Overwritten e) {
      first.close();
      // The copy is intact, so this need not be an Overwritten, which would overtake it.
      secondFailure = new IllegalStateException(e.getMessage());
      return copy;
    } catch (Exception | Error e) {
      secondFailure = e;
    }
    copy.close();
    return first;
  }

  private Tensor takeSecond() throws Exception {
    peeked = false;
    if (secondFailure != null) {
      throw Causes.unlessError(secondFailure);
    }
    Tensor tensor = second;
    second = null;
    return tensor;
  }

  private Tensor fetch() throws Exception {
    Leases.settle();
    try (AutoCloseable pointers = endClaims()) {
      Object pointer = next.invoke(source);
      if (pointer == null) {
        return null;
      }
      ForeignMemory memory = JavaCppPointers.describe(pointer);
      return memory
          .claimedBy(() -> untilNextCall(pointer, memory.claim().get()))
          .share(memory.natural(), new long[] {-1});
    } catch (InvocationTargetException e) {
      throw Causes.of(e);
    }
  }

  private AutoCloseable untilNextCall(Object pointer, AutoCloseable claim) {
    AutoCloseable references = JavaCppPointers.retain(pointer);
    return () -> {
      synchronized (this) {
        if (!closed) {
          spent.add(new Use(pointer, claim, references));
          return;
        }
      }
      claim.close();
      references.close();
    };
  }

  /** Lets the spent pointers be handed out again; closing the result frees those that were not. */
  private AutoCloseable endClaims() throws Exception {
    List<Use> uses;
    synchronized (this) {
      uses = List.copyOf(spent);
      spent.clear();
    }
    for (Use use : uses) {
      use.claim().close();
    }
    return () -> {
      List<Use> candidates = new ArrayList<>(inFields.values());
      candidates.addAll(uses);
      inFields.clear();
      for (Use use : candidates) {
        if (closed
            || !isInFields(use.pointer())
            || inFields.putIfAbsent(use.pointer(), use) != null) {
          use.references().close();
        }
      }
    };
  }

  /**
   * Whether the source has it in a field, or in a small array or collection there, such as a ring
   * buffer.
   */
  private boolean isInFields(Object pointer) throws IllegalAccessException {
    for (Field field : fields) {
      Object value = field.get(source);
      Object[] items = {value};
      if (value instanceof Object[] array && array.length <= LARGEST_RING) {
        items = array;
      } else if (value instanceof Collection<?> all && all.size() <= LARGEST_RING) {
        items = all.toArray();
      } else if (value instanceof Map<?, ?> map && map.size() <= LARGEST_RING) {
        items = map.values().toArray();
      }
      if (Arrays.stream(items).anyMatch(item -> item == pointer)) {
        return true;
      }
    }
    return false;
  }
}
