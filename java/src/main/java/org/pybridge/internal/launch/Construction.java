package org.pybridge.internal.launch;

import static java.util.stream.Collectors.joining;

import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.pybridge.Shard;
import org.pybridge.internal.Causes;

/** The constructor or method that best fits Python's arguments, which each call converts anew. */
record Construction(Executable target, Arguments arguments) {
  private static final long VARARGS_COST = 1L << 40;

  /** Chooses among the constructors that are not private. */
  static Callable<Object> of(Class<?> type, Arguments arguments) {
    if (Modifier.isAbstract(type.getModifiers())) {
      throw new IllegalArgumentException(
          type.getName() + " is abstract. Name a class that can be constructed.");
    }
    List<Constructor<?>> offered =
        Stream.of(type.getDeclaredConstructors()).filter(Construction::isOffered).toList();
    Construction best = choose(offered, "constructor", type.getName(), arguments);
    return () -> best.call(null, null);
  }

  /**
   * Of two methods that fit equally well, one that takes a shard wins.
   *
   * @throws IllegalArgumentException if none fits, or two fit equally well
   */
  static Construction choose(
      List<? extends Executable> offered, String noun, String title, Arguments arguments) {
    TreeMap<Long, List<Construction>> byCost = new TreeMap<>();
    for (Executable target : offered) {
      int shard = takesShard(target) ? 1 : 0;
      Construction candidate = new Construction(target, arguments);
      long cost = candidate.cost();
      if (cost < 0 && target.isVarArgs()) {
        candidate =
            new Construction(
                target, arguments.gatheredAfter(target.getParameterCount() - 1 - shard));
        cost = candidate.cost() | VARARGS_COST;
      }
      if (cost >= 0) {
        byCost.computeIfAbsent(2 * cost - shard, equal -> new ArrayList<>()).add(candidate);
      }
    }
    if (byCost.isEmpty()) {
      throw new IllegalArgumentException(
          "No %s of %s takes args %s. Pass args that fit one of:%s"
              .formatted(noun, title, arguments, signatures(offered.stream())));
    }
    List<Construction> best = byCost.firstEntry().getValue();
    if (best.size() > 1) {
      throw new IllegalArgumentException(
          "Several %ss of %s take args %s. Pass Java objects to choose one of:%s"
              .formatted(noun, title, arguments, signatures(best.stream().map(c -> c.target))));
    }
    best.get(0).target.setAccessible(true);
    return best.get(0);
  }

  static boolean isOffered(Executable target) {
    return !target.isSynthetic() && !Modifier.isPrivate(target.getModifiers());
  }

  static boolean takesShard(Executable target) {
    return target instanceof Method
        && target.getParameterCount() > 0
        && target.getParameterTypes()[0] == Shard.class;
  }

  /** A method is called on the receiver, and gets the shard if it takes one. */
  Object call(Object receiver, Shard shard) throws Exception {
    Object[] values = convert(new Coercion(arguments.folder()), shard);
    try {
      if (!(target instanceof Method method)) {
        return ((Constructor<?>) target).newInstance(values);
      }
      String type = method.getReturnType().getSimpleName();
      return Objects.requireNonNull(
          method.invoke(receiver, values),
          "%s() returned null. Return a %s.".formatted(method.getName(), type));
    } catch (InvocationTargetException e) {
      throw Causes.of(e);
    }
  }

  /** Negative if the arguments do not fit. */
  private long cost() {
    try {
      Coercion coercion = new Coercion(arguments.folder());
      convert(coercion, null);
      return coercion.cost;
    } catch (Coercion.Mismatch e) {
      return -1;
    }
  }

  private Object[] convert(Coercion coercion, Shard shard) throws Coercion.Mismatch {
    Parameter[] parameters = target.getParameters();
    List<Object> values = new ArrayList<>(Collections.nCopies(takesShard(target) ? 1 : 0, shard));
    if (parameters.length != values.size() + arguments.values().size()) {
      throw new Coercion.Mismatch();
    }
    for (Object given : arguments.values()) {
      values.add(coercion.convert(given, parameters[values.size()].getParameterizedType()));
    }
    return values.toArray();
  }

  private static String signatures(Stream<? extends Executable> targets) {
    String all = targets.map(Construction::signature).sorted().collect(joining());
    return all.isEmpty() ? " (all its constructors are private)" : all;
  }

  private static String signature(Executable target) {
    String name =
        target instanceof Method ? target.getName() : target.getDeclaringClass().getSimpleName();
    return Stream.of(target.getParameters())
        .map(
            p ->
                p.getParameterizedType().getTypeName()
                    + (p.isNamePresent() ? " " + p.getName() : ""))
        .collect(joining(", ", "\n  " + name + "(", ")"))
        .replaceAll("\\bjava\\.([a-z]+\\.)+", "");
  }
}
