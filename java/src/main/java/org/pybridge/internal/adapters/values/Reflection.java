package org.pybridge.internal.adapters.values;

import static java.lang.invoke.MethodType.genericMethodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** Finds types and members by name, once, and makes functions of them. */
public final class Reflection {
  private Reflection() {}

  /** The class or interface of that name which the type is or extends, or null. */
  public static Class<?> supertype(Class<?> type, String name) {
    return supertype(type, name::equals);
  }

  /** As {@link #supertype}, by the end of the name, so that a relocated library counts too. */
  static Class<?> shaded(Class<?> type, String end) {
    return supertype(type, name -> name.endsWith("." + end));
  }

  private static Class<?> supertype(Class<?> type, Predicate<String> named) {
    if (type == null || named.test(type.getName())) {
      return type;
    }
    for (Class<?> face : type.getInterfaces()) {
      Class<?> found = supertype(face, named);
      if (found != null) {
        return found;
      }
    }
    return supertype(type.getSuperclass(), named);
  }

  /** Whether it has a public method of that name. */
  static boolean has(Class<?> type, String method) {
    return Arrays.stream(type.getMethods()).anyMatch(own -> own.getName().equals(method));
  }

  /** Calls a getter of a schema or its parts, which happens once for each schema. */
  static Object ask(Object target, String getter) {
    return ask(target.getClass(), getter, target);
  }

  static Object askStatic(Class<?> owner, String getter) {
    return ask(owner, getter, null);
  }

  private static Object ask(Class<?> owner, String getter, Object target) {
    try {
      Method method = owner.getMethod(getter);
      method.setAccessible(true);
      return method.invoke(target);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("pybridge does not know this version of " + owner.getName(), e);
    }
  }

  public static boolean is(Class<?> type, String name) {
    return supertype(type, name) != null;
  }

  /** Whether a class is part of Java, Scala or Kotlin itself. */
  public static boolean isPlatform(Class<?> type) {
    return type.getName().matches("(java|javax|jdk|sun|scala|kotlin)\\..*");
  }

  /** A public method, which is known to exist. */
  public static MethodHandle method(Class<?> owner, String name, Class<?>... parameters) {
    try {
      return handle(owner.getMethod(name, parameters));
    } catch (NoSuchMethodException e) {
      throw new LinkageError("pybridge does not know this version of " + owner.getName(), e);
    }
  }

  /** Calls a method, or reads a field. */
  public static <T extends AccessibleObject & Member> MethodHandle handle(T member) {
    try {
      member.trySetAccessible();
      return member instanceof Method method
          ? MethodHandles.lookup().unreflect(method)
          : MethodHandles.lookup().unreflectGetter((Field) member);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(
          "%s is in a module that does not open it. Put its jar in classpath, or pass --add-opens in jvm_args."
              .formatted(member.getDeclaringClass().getName()),
          e);
    }
  }

  /** A handle of one parameter as a function, which throws whatever the handle does. */
  public static UnaryOperator<Object> function(MethodHandle handle) {
    MethodHandle generic = handle.asType(genericMethodType(1));
    return argument -> {
      try {
        return (Object) generic.invokeExact(argument);
      } catch (Throwable t) {
        throw rethrow(t);
      }
    };
  }

  public static UnaryOperator<Object> function(Class<?> owner, String getter) {
    return function(method(owner, getter));
  }

  /** Throws a source's own exception as it is, checked or not. */
  @SuppressWarnings("unchecked")
  public static <T extends Throwable> RuntimeException rethrow(Throwable thrown) throws T {
    throw (T) thrown;
  }
}
