package org.pybridge.internal.launch;

import static java.util.stream.Collectors.joining;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The method that {@code Class::method} names.
 *
 * @param receiver gives what it is called on: null, a Scala or Kotlin object, or a new instance
 * @param constructs whether the receiver is a new instance, which took the arguments
 */
record NamedMethod(Construction invocation, Callable<Object> receiver, boolean constructs) {
  /**
   * Throws {@code IllegalArgumentException} unless exactly one method fits best.
   *
   * @param splits null unless the method is for those
   */
  static NamedMethod choose(
      Class<?> type, String name, Role role, Arguments arguments, Arguments splits) {
    String title = type.getName() + "::" + name;
    List<Method> own = named(type, name, role, splits);
    List<Method> statics = own.stream().filter(m -> Modifier.isStatic(m.getModifiers())).toList();
    if (!statics.isEmpty()) {
      return new NamedMethod(
          Construction.choose(statics, role, title, arguments), () -> null, false);
    }
    for (Field holder : singletons(type)) {
      List<Method> methods = named(holder.getType(), name, role, splits);
      if (!methods.isEmpty()) {
        holder.setAccessible(true);
        Construction best = Construction.choose(methods, role, title, arguments);
        return new NamedMethod(best, () -> holder.get(null), false);
      }
    }
    if (own.isEmpty()) {
      throw new IllegalArgumentException(absence(type, name, role));
    }
    List<Method> callable =
        own.stream().filter(m -> m.getParameterCount() == role.filled(m)).toList();
    if (callable.isEmpty()) {
      throw new IllegalArgumentException(
          "%s is not static, so args go to the constructor, and it may take %s. Make it static, or move its parameters to the constructor."
              .formatted(title, role.parameters));
    }
    Construction best = Construction.choose(callable, role, title, Arguments.NONE);
    return new NamedMethod(best, Construction.of(type, arguments), true);
  }

  Method method() {
    return (Method) invocation.target();
  }

  private static List<Method> named(Class<?> type, String name, Role role, Arguments splits) {
    List<Method> all = methods(type).stream().filter(m -> m.getName().equals(name)).toList();
    List<Method> fit = new ArrayList<>(all);
    // A source's result is judged once its overload is chosen.
    fit.removeIf(method -> role != Role.SOURCE && !role.suits(method));
    fit.removeIf(method -> all.stream().anyMatch(other -> narrows(other, method)));
    return splits == null ? fit : SplitCalls.fitting(fit, splits);
  }

  /** Whether one overrides a generic method, as {@code of(Row)} does {@code of(T)}. */
  private static boolean narrows(Method method, Method inherited) {
    Class<?>[] wide = inherited.getParameterTypes();
    Class<?>[] own = method.getParameterTypes();
    return method.getDeclaringClass() != inherited.getDeclaringClass()
        && own.length == wide.length
        && IntStream.range(0, own.length).allMatch(i -> wide[i].isAssignableFrom(own[i]))
        && Stream.of(method.getDeclaringClass().getDeclaredMethods())
            .filter(m -> m.isBridge() && m.getName().equals(method.getName()))
            .anyMatch(bridge -> Arrays.equals(bridge.getParameterTypes(), wide));
  }

  /** Those that are not private, inherited ones too. */
  private static List<Method> methods(Class<?> type) {
    Map<String, Method> bySignature = new LinkedHashMap<>();
    Stream<Class<?>> owners = Stream.iterate(type, Objects::nonNull, Class::getSuperclass);
    Stream.concat(
            owners.flatMap(c -> Stream.of(c.getDeclaredMethods())), Stream.of(type.getMethods()))
        .filter(Construction::isOffered)
        .forEach(m -> bySignature.putIfAbsent(m.getName() + List.of(m.getParameterTypes()), m));
    return List.copyOf(bySignature.values());
  }

  /** The static fields that hold the class's Scala or Kotlin object, or its companion. */
  private static List<Field> singletons(Class<?> type) {
    List<Field> fields = new ArrayList<>(List.of(type.getDeclaredFields()));
    fields.removeIf(field -> !field.getName().equals("MODULE$") && !isKotlinObject(field));
    if (type.getDeclaringClass() != null) {
      Stream.of(type.getDeclaringClass().getDeclaredFields())
          .filter(field -> field.getType() == type && isKotlinObject(field))
          .forEach(fields::add);
    }
    try {
      fields.add(
          Class.forName(type.getName() + "$", false, type.getClassLoader()).getField("MODULE$"));
    } catch (ClassNotFoundException | NoSuchFieldException e) {
      // It has no Scala companion.
    }
    return fields;
  }

  private static boolean isKotlinObject(Field field) {
    Class<?> type = field.getType();
    boolean object = type == field.getDeclaringClass() && field.getName().equals("INSTANCE");
    boolean companion =
        type.getName().equals(field.getDeclaringClass().getName() + "$" + field.getName());
    return (object || companion)
        && Modifier.isStatic(field.getModifiers())
        && Stream.of(type.getAnnotations())
            .anyMatch(
                annotation -> annotation.annotationType().getName().equals("kotlin.Metadata"));
  }

  private static String absence(Class<?> type, String name, Role role) {
    List<Method> all =
        Stream.concat(Stream.of(type), singletons(type).stream().map(Field::getType))
            .flatMap(owner -> methods(owner).stream())
            .toList();
    String names =
        all.stream()
            .filter(method -> role.suits(method) && !method.getName().equals("equals"))
            .map(Method::getName)
            .distinct()
            .sorted()
            .collect(joining(", "));
    String others =
        "Those that %s are: %s.".formatted(role.shape, names.isEmpty() ? "none" : names);
    List<Method> unfit = all.stream().filter(method -> method.getName().equals(name)).toList();
    return unfit.isEmpty()
        ? "%s has no method %s that is not private. %s".formatted(type.getName(), name, others)
        : "%s::%s must %s, and it is:%s\n%s"
            .formatted(
                type.getName(), name, role.shape, Construction.signatures(unfit.stream()), others);
  }
}
