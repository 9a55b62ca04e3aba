package org.pybridge.internal.launch;

import static java.util.stream.Collectors.joining;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.pybridge.internal.adapters.objects.Examples;

/**
 * The method that {@code Class::method} names.
 *
 * @param receiver gives what it is called on: null, a Scala or Kotlin object, or a new instance
 * @param constructs whether the receiver is a new instance, which took the arguments
 */
record SourceMethod(Construction invocation, Callable<Object> receiver, boolean constructs) {
  /** Throws {@code IllegalArgumentException} unless exactly one method fits best. */
  static SourceMethod choose(Class<?> type, String name, Arguments arguments) {
    String title = type.getName() + "::" + name;
    List<Method> own = named(type, name);
    List<Method> statics = own.stream().filter(m -> Modifier.isStatic(m.getModifiers())).toList();
    if (!statics.isEmpty()) {
      return new SourceMethod(
          Construction.choose(statics, "overload", title, arguments), () -> null, false);
    }
    for (Field holder : singletons(type)) {
      List<Method> methods = named(holder.getType(), name);
      if (!methods.isEmpty()) {
        holder.setAccessible(true);
        return new SourceMethod(
            Construction.choose(methods, "overload", title, arguments),
            () -> holder.get(null),
            false);
      }
    }
    if (own.isEmpty()) {
      throw new IllegalArgumentException(
          "%s has no method %s that is not private. Those that give examples are: %s."
              .formatted(type.getName(), name, candidates(type)));
    }
    List<Method> callable =
        own.stream()
            .filter(m -> m.getParameterCount() == (Construction.takesShard(m) ? 1 : 0))
            .toList();
    if (callable.isEmpty()) {
      throw new IllegalArgumentException(
          "%s is not static, so args go to the constructor, and it may take only a Shard. Make it static, or move its parameters to the constructor."
              .formatted(title));
    }
    return new SourceMethod(
        Construction.choose(callable, "overload", title, Arguments.NONE),
        Construction.of(type, arguments),
        true);
  }

  Class<?> result() {
    return ((Method) invocation.target()).getReturnType();
  }

  private static List<Method> named(Class<?> type, String name) {
    return methods(type).stream().filter(method -> method.getName().equals(name)).toList();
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

  private static String candidates(Class<?> type) {
    String names =
        Stream.concat(Stream.of(type), singletons(type).stream().map(Field::getType))
            .flatMap(owner -> methods(owner).stream())
            .filter(method -> Examples.areGivenBy(method.getReturnType()))
            .map(Method::getName)
            .distinct()
            .sorted()
            .collect(joining(", "));
    return names.isEmpty() ? "none" : names;
  }
}
