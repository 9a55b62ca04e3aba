package org.pybridge.internal.launch;

import static java.util.stream.Collectors.joining;

import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.pybridge.Shard;
import org.pybridge.internal.Causes;

/** The constructor or method that best fits Python's arguments, which each call converts anew. */
record Construction(Executable target, Role role, Arguments arguments) {
  private static final long VARARGS_COST = 1L << 40;

  /** Chooses among the constructors that are not private. */
  static Callable<Object> of(Class<?> type, Arguments arguments) {
    if (Modifier.isAbstract(type.getModifiers())) {
      throw new IllegalArgumentException(
          type.getName() + " is abstract. Name a class that can be constructed.");
    }
    List<Constructor<?>> offered =
        Stream.of(type.getDeclaredConstructors()).filter(Construction::isOffered).toList();
    Construction best = choose(offered, Role.SOURCE, type.getName(), arguments);
    return () -> best.call(null, null);
  }

  /**
   * Of two methods that fit equally well, one that takes a shard or a generator wins.
   *
   * @throws IllegalArgumentException if none fits, or two fit equally well
   */
  static Construction choose(
      List<? extends Executable> offered, Role role, String title, Arguments arguments) {
    String noun = offered.stream().anyMatch(Method.class::isInstance) ? "overload" : "constructor";
    TreeMap<Long, List<Construction>> byCost = new TreeMap<>();
    for (Executable target : offered) {
      int filled = role.filled(target);
      Construction candidate = new Construction(target, role, arguments);
      long cost = candidate.cost();
      if (cost < 0 && target.isVarArgs()) {
        int fixed = Math.max(0, target.getParameterCount() - 1 - filled);
        candidate = new Construction(target, role, arguments.gatheredAfter(fixed));
        cost = candidate.cost() | VARARGS_COST;
      }
      if (cost >= 0) {
        byCost.computeIfAbsent(2 * cost - filled, equal -> new ArrayList<>()).add(candidate);
      }
    }
    if (byCost.isEmpty()) {
      throw new IllegalArgumentException(
          "No %s of %s takes args %s%s. Pass args that fit one of:%s%s"
              .formatted(
                  noun,
                  title,
                  arguments,
                  role.place,
                  signatures(offered.stream()),
                  namesakes(offered, arguments)));
    }
    List<Construction> best = byCost.firstEntry().getValue();
    if (best.size() > 1) {
      String remedy =
          role == Role.SOURCE ? "Pass Java objects to choose" : "Give a name of its own to";
      throw new IllegalArgumentException(
          "Several %ss of %s take args %s. %s one of:%s"
              .formatted(
                  noun, title, arguments, remedy, signatures(best.stream().map(c -> c.target))));
    }
    best.get(0).target.setAccessible(true);
    return best.get(0);
  }

  static boolean isOffered(Executable target) {
    return !target.isSynthetic() && !Modifier.isPrivate(target.getModifiers());
  }

  /** A method is called on the receiver, and gets the shard if it takes one. */
  Object call(Object receiver, Shard shard) throws Exception {
    return call(receiver, shard, values());
  }

  /** {@code first} is passed only if the role fills a first parameter. */
  Object call(Object receiver, Object first, List<Object> others) throws Exception {
    List<Object> given = new ArrayList<>(others);
    if (role.before(target) > 0) {
      given.add(0, first);
    }
    Object[] values = given.toArray();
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

  /** Returns the arguments alone, converted, in a list that the caller may change. */
  List<Object> values() throws Coercion.Mismatch {
    return convert(new Coercion(arguments.folder()));
  }

  /** Negative if the arguments do not fit. */
  private long cost() {
    try {
      Coercion coercion = new Coercion(arguments.folder());
      convert(coercion);
      return coercion.cost;
    } catch (Coercion.Mismatch e) {
      return -1;
    }
  }

  private List<Object> convert(Coercion coercion) throws Coercion.Mismatch {
    Parameter[] parameters = target.getParameters();
    if (parameters.length != role.filled(target) + arguments.values().size()) {
      throw new Coercion.Mismatch();
    }
    List<Object> values = new ArrayList<>();
    for (Object given : arguments.values()) {
      Parameter parameter = parameters[role.before(target) + values.size()];
      values.add(coercion.convert(given, parameter.getParameterizedType()));
    }
    return values;
  }

  /** Explains an object that has the name of a parameter's class, and is of another. */
  private static String namesakes(List<? extends Executable> offered, Arguments arguments) {
    List<Class<?>> declared =
        offered.stream().flatMap(target -> Stream.of(target.getParameterTypes())).toList();
    return arguments.values().stream()
        .filter(Objects::nonNull)
        .map(Object::getClass)
        .filter(
            given ->
                declared.stream().anyMatch(c -> c != given && c.getName().equals(given.getName())))
        .map(
            given ->
                "\nThe %s in args is from another compilation, as after an edit of a .java file. Call java_class again, and make a new one."
                    .formatted(given.getName()))
        .distinct()
        .collect(joining());
  }

  static String signatures(Stream<? extends Executable> targets) {
    String all = targets.map(Construction::signature).distinct().sorted().collect(joining());
    return all.isEmpty() ? " (all its constructors are private)" : all;
  }

  private static String signature(Executable target) {
    String name =
        target instanceof Method ? target.getName() : target.getDeclaringClass().getSimpleName();
    String result =
        target instanceof Method method ? method.getGenericReturnType().getTypeName() + " " : "";
    return Stream.of(target.getParameters())
        .map(
            p ->
                p.getParameterizedType().getTypeName()
                    + (p.isNamePresent() ? " " + p.getName() : ""))
        .collect(joining(", ", "\n  " + result + name + "(", ")"))
        .replaceAll("\\bjava\\.([a-z]+\\.)+", "");
  }
}
