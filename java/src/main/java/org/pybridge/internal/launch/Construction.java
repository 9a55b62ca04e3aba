package org.pybridge.internal.launch;

import static java.util.stream.Collectors.joining;

import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import org.pybridge.Shard;
import org.pybridge.internal.Causes;

/** The constructor or method that best fits Python's arguments, which each call converts anew. */
public final class Construction implements Callable<Object> {
  private static final long VARARGS_COST = 1L << 40;

  private final Executable target;
  private final List<Object> arguments;

  private Construction(Executable target, List<Object> arguments) {
    this.target = target;
    this.arguments = arguments;
  }

  /**
   * Chooses among the constructors that are not private.
   *
   * @throws IllegalArgumentException if none fits, or two fit equally well. The message names types
   *     and never values, which may be secrets.
   */
  public static Construction choose(Class<?> type, List<Object> arguments) {
    if (Modifier.isAbstract(type.getModifiers())) {
      throw new IllegalArgumentException(
          type.getName() + " is abstract. Name a class that can be constructed.");
    }
    List<Constructor<?>> offered =
        Arrays.stream(type.getDeclaredConstructors())
            .filter(c -> !c.isSynthetic() && !Modifier.isPrivate(c.getModifiers()))
            .toList();
    return choose(offered, "constructor", type.getName(), arguments);
  }

  /** As {@link #choose}, among methods. Of two that fit equally, one that takes a shard wins. */
  static Construction among(List<Method> methods, String title, List<Object> arguments) {
    return choose(methods, "overload", title, arguments);
  }

  static boolean takesShard(Executable target) {
    return target instanceof Method
        && target.getParameterCount() > 0
        && target.getParameterTypes()[0] == Shard.class;
  }

  private static Construction choose(
      List<? extends Executable> offered, String noun, String title, List<Object> arguments) {
    List<Construction> best = new ArrayList<>();
    long lowest = Long.MAX_VALUE;
    for (Executable target : offered) {
      Construction candidate = new Construction(target, arguments);
      long cost = candidate.cost();
      if (cost == Long.MAX_VALUE && target.isVarArgs()) {
        candidate = candidate.withRestGathered();
        cost = candidate.cost() | VARARGS_COST;
      }
      if (cost < lowest) {
        lowest = cost;
        best.clear();
      }
      if (cost == lowest && cost != Long.MAX_VALUE) {
        best.add(candidate);
      }
    }
    if (best.stream().anyMatch(candidate -> takesShard(candidate.target))) {
      best.removeIf(candidate -> !takesShard(candidate.target));
    }
    if (best.size() == 1) {
      best.get(0).target.setAccessible(true);
      return best.get(0);
    }
    String given = arguments.stream().map(Construction::describe).collect(joining(", ", "(", ")"));
    throw new IllegalArgumentException(
        best.isEmpty()
            ? "No %s of %s takes args %s. Pass args that fit one of:%s"
                .formatted(noun, title, given, signatures(offered))
            : "Several %ss of %s take args %s. Pass Java objects to choose one of:%s"
                .formatted(
                    noun, title, given, signatures(best.stream().map(c -> c.target).toList())));
  }

  Executable target() {
    return target;
  }

  @Override
  public Object call() throws Exception {
    return call(null, null);
  }

  /** A method is called on the receiver, and gets the shard if it takes one. */
  Object call(Object receiver, Shard shard) throws Exception {
    Object[] values = convert(new Coercion());
    if (takesShard(target)) {
      values[0] = shard;
    }
    try {
      return target instanceof Method method
          ? method.invoke(receiver, values)
          : ((Constructor<?>) target).newInstance(values);
    } catch (InvocationTargetException e) {
      throw Causes.of(e);
    }
  }

  private Construction withRestGathered() {
    int fixed =
        Math.min(target.getParameterCount() - (takesShard(target) ? 2 : 1), arguments.size());
    List<Object> gathered = new ArrayList<>(arguments.subList(0, fixed));
    gathered.add(new Coercion.Items(arguments.subList(fixed, arguments.size())));
    return new Construction(target, gathered);
  }

  private long cost() {
    try {
      Coercion coercion = new Coercion();
      convert(coercion);
      return coercion.cost();
    } catch (Coercion.Mismatch e) {
      return Long.MAX_VALUE;
    }
  }

  private Object[] convert(Coercion coercion) throws Coercion.Mismatch {
    Parameter[] parameters = target.getParameters();
    int first = takesShard(target) ? 1 : 0;
    if (parameters.length != first + arguments.size()) {
      throw new Coercion.Mismatch();
    }
    Object[] values = new Object[parameters.length];
    for (int i = first; i < values.length; i++) {
      values[i] = coercion.convert(arguments.get(i - first), parameters[i].getParameterizedType());
    }
    return values;
  }

  private static String signatures(List<? extends Executable> targets) {
    if (targets.isEmpty()) {
      return " (all its constructors are private)";
    }
    return targets.stream().map(Construction::signature).sorted().collect(joining());
  }

  private static String signature(Executable target) {
    String name =
        target instanceof Method ? target.getName() : target.getDeclaringClass().getSimpleName();
    return Arrays.stream(target.getParameters())
        .map(
            p ->
                p.getParameterizedType().getTypeName().replaceAll("\\bjava\\.([a-z]+\\.)+", "")
                    + (p.isNamePresent() ? " " + p.getName() : ""))
        .collect(joining(", ", "\n  " + name + "(", ")"));
  }

  private static String describe(Object value) {
    if (value == null) {
      return "None";
    } else if (value instanceof Long whole) {
      return whole == whole.intValue() ? "int" : "int beyond 32 bits";
    } else if (value instanceof BigInteger) {
      return "int beyond 64 bits";
    } else if (value instanceof Coercion.Items items) {
      return items.values().stream()
          .map(Construction::describe)
          .distinct()
          .collect(joining(" | ", "list[", "]"));
    } else if (value instanceof Path) {
      return "Path";
    }
    return switch (value.getClass().getSimpleName()) {
      case "Boolean" -> "bool";
      case "Double" -> "float";
      case "String", "Text" -> "str";
      case "Entries" -> "dict";
      case "Binary" -> "bytes";
      default -> value.getClass().getTypeName();
    };
  }
}
