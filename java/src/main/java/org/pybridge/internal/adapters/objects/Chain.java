package org.pybridge.internal.adapters.objects;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import org.pybridge.internal.adapters.values.Reflection;
import org.pybridge.internal.adapters.values.ValueType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.dataset.RowMethod;
import org.pybridge.internal.dataset.RowRandom;

/** One worker's maps and filters, in their order. Each gets what the one before it gave. */
final class Chain {
  /** In place of an example that a method left out. */
  static final Object DROPPED = new Object();

  /** The other boxes whose every value a primitive holds. */
  private static final Map<Class<?>, Set<Class<?>>> WIDENED =
      Map.of(
          short.class, Set.of(Byte.class),
          int.class, Set.of(Byte.class, Short.class),
          long.class, Set.of(Byte.class, Short.class, Integer.class),
          float.class, Set.of(Byte.class, Short.class),
          double.class, Set.of(Byte.class, Short.class, Integer.class, Float.class));

  private final Link[] links;

  /** Names the current example. */
  private final Supplier<String> name;

  /** The last map, which gives the results; null if there are only filters. */
  private RowMethod lastMap;

  Chain(List<RowMethod.Call> calls, long epochSeed, Supplier<String> name) {
    this.name = name;
    links = new Link[calls.size()];
    for (int i = 0; i < links.length; i++) {
      links[i] =
          new Link(calls.get(i), epochSeed, lastMap == null ? "the source" : lastMap.title());
      lastMap = links[i].method.filter() ? lastMap : links[i].method;
    }
  }

  /** Returns what takes the place of an example, or {@link #DROPPED}. */
  Object apply(Object example, long place) {
    Object current = example;
    for (Link link : links) {
      current = link.apply(current, place);
      if (current == DROPPED) {
        // A long run of dropped examples ends no chunk, and nothing else would see an interrupt.
        if (Thread.currentThread().isInterrupted()) {
          throw new CancellationException("The worker was interrupted");
        }
        break;
      }
    }
    return current;
  }

  /** What to throw for an exception from a getter of what {@link #apply} has just returned. */
  RuntimeException blameResult(RuntimeException thrown) {
    return lastMap == null ? thrown : lastMap.failure(name.get(), thrown);
  }

  private final class Link {
    final RowMethod method;
    private final Object state;
    private final MethodHandle handle;
    private final RowRandom random;
    private final Class<?> parameter;
    private final Class<?> boxed;

    /** What gives the method its objects, for errors. */
    private final String giver;

    Link(RowMethod.Call call, long epochSeed, String giver) {
      this.giver = giver;
      method = call.method();
      state = call.state();
      random = method.random() ? new RowRandom(epochSeed, call) : null;
      parameter = Reflection.raw(method.row());
      boxed = methodType(parameter).wrap().returnType();
      handle = method.handle();
    }

    Object apply(Object example, long place) {
      if (!boxed.isInstance(example)) {
        checkOther(example);
      }
      RandomGenerator numbers = random == null ? null : random.at(place);
      Object result;
      try {
        result = (Object) handle.invokeExact(state, example, numbers);
      } catch (OutOfMemoryError e) {
        throw e;
      } catch (Throwable t) {
        throw method.failure(name.get(), t);
      }
      if (result == null) {
        throw method.nullResult(name.get());
      } else if (method.filter()) {
        return (Boolean) result ? example : DROPPED;
      } else if (!method.drops()) {
        return result;
      }
      Object content = ValueType.of(result).view().apply(result);
      return content == null ? DROPPED : content;
    }

    private void checkOther(Object example) {
      boolean fits =
          example == null
              ? !parameter.isPrimitive()
              : WIDENED.getOrDefault(parameter, Set.of()).contains(example.getClass());
      if (fits) {
        return;
      }
      String found = example == null ? "null" : "a " + example.getClass().getTypeName();
      boolean twin = found.equals("a " + parameter.getTypeName());
      throw new DataException(
          "%s takes a %s, and %s gave %s as %s. %s"
              .formatted(
                  method.title(),
                  parameter.getTypeName(),
                  giver,
                  twin ? "one of another class loader" : found,
                  name.get(),
                  twin
                      ? "Compile both once, and put them in classpath."
                      : "From a source of objects a method gets the object itself: declare that"
                          + " type, or one that all of them extend."));
    }
  }
}
