package org.pybridge.internal.source;

import static java.util.stream.Collectors.joining;

import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;

/** The constructor that best fits Python's arguments. Each call makes a new instance. */
public final class Construction implements Callable<Object> {
  private static final long VARARGS_COST = 1L << 40;

  private final Constructor<?> constructor;
  private final List<Object> arguments;

  private Construction(Constructor<?> constructor, List<Object> arguments) {
    this.constructor = constructor;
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
    List<Construction> best = new ArrayList<>();
    long lowest = Long.MAX_VALUE;
    for (Constructor<?> constructor : offered) {
      Construction candidate = new Construction(constructor, arguments);
      long cost = candidate.cost();
      if (cost == Long.MAX_VALUE && constructor.isVarArgs()) {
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
    if (best.size() == 1) {
      best.get(0).constructor.setAccessible(true);
      return best.get(0);
    }
    String given = arguments.stream().map(Construction::describe).collect(joining(", ", "(", ")"));
    throw new IllegalArgumentException(
        best.isEmpty()
            ? "No constructor of %s takes args %s. Pass args that fit one of:%s"
                .formatted(type.getName(), given, signatures(offered))
            : "Several constructors of %s take args %s. Pass Java objects to choose one of:%s"
                .formatted(
                    type.getName(),
                    given,
                    signatures(best.stream().<Constructor<?>>map(c -> c.constructor).toList())));
  }

  @Override
  public Object call() throws Exception {
    try {
      return constructor.newInstance(convert(new Coercion()));
    } catch (InvocationTargetException e) {
      throw causeOf(e);
    }
  }

  /** Returns what the reflected code threw, or throws it if it is an error. */
  public static Exception causeOf(InvocationTargetException e) {
    if (e.getCause() instanceof Error error) {
      throw error;
    }
    return e.getCause() instanceof Exception cause ? cause : e;
  }

  private Construction withRestGathered() {
    int fixed = Math.min(constructor.getParameterCount() - 1, arguments.size());
    List<Object> gathered = new ArrayList<>(arguments.subList(0, fixed));
    gathered.add(new Coercion.Items(arguments.subList(fixed, arguments.size())));
    return new Construction(constructor, gathered);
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
    Parameter[] parameters = constructor.getParameters();
    if (parameters.length != arguments.size()) {
      throw new Coercion.Mismatch();
    }
    Object[] values = new Object[parameters.length];
    for (int i = 0; i < values.length; i++) {
      values[i] = coercion.convert(arguments.get(i), parameters[i].getParameterizedType());
    }
    return values;
  }

  private static String signatures(List<Constructor<?>> constructors) {
    if (constructors.isEmpty()) {
      return " (all its constructors are private)";
    }
    return constructors.stream().map(Construction::signature).sorted().collect(joining());
  }

  private static String signature(Constructor<?> constructor) {
    return Arrays.stream(constructor.getParameters())
        .map(
            p ->
                p.getParameterizedType().getTypeName().replaceAll("\\bjava\\.([a-z]+\\.)+", "")
                    + (p.isNamePresent() ? " " + p.getName() : ""))
        .collect(
            joining(", ", "\n  " + constructor.getDeclaringClass().getSimpleName() + "(", ")"));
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
