package org.pybridge.internal.adapters.values;

import static java.lang.invoke.MethodType.genericMethodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** Finds types and members by name, once, and makes functions of them. */
public final class Reflection {
  private interface Unreflection<T> {
    MethodHandle of(MethodHandles.Lookup lookup, T member) throws IllegalAccessException;
  }

  private Reflection() {}

  /** Keeps what is computed for a class as long as that class lasts. */
  public static <T> ClassValue<T> perClass(Function<Class<?>, T> compute) {
    return new ClassValue<>() {
      @Override
      protected T computeValue(Class<?> type) {
        return compute.apply(type);
      }
    };
  }

  /** The class that a declaration erases to. */
  public static Class<?> raw(Type type) {
    if (type instanceof ParameterizedType generic) {
      return raw(generic.getRawType());
    } else if (type instanceof GenericArrayType) {
      return raw(component(type)).arrayType();
    } else if (type instanceof WildcardType wildcard) {
      return raw(wildcard.getUpperBounds()[0]);
    }
    return type instanceof TypeVariable<?> named ? raw(named.getBounds()[0]) : (Class<?>) type;
  }

  /** The declared type of an array's items. */
  public static Type component(Type array) {
    return array instanceof GenericArrayType generic
        ? generic.getGenericComponentType()
        : raw(array).getComponentType();
  }

  /** One of a generic type's arguments; {@code Object} if the declaration lacks it. */
  public static Type argument(Type type, int index) {
    if (type instanceof WildcardType wildcard) {
      return argument(wildcard.getUpperBounds()[0], index);
    }
    Type[] all = type instanceof ParameterizedType own ? own.getActualTypeArguments() : new Type[0];
    return index < all.length ? all[index] : Object.class;
  }

  /** Another class of the library that has {@code neighbour}. */
  static Class<?> beside(Class<?> neighbour, String name) {
    try {
      return Class.forName(name, false, neighbour.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw unknownVersion(neighbour, e);
    }
  }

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

  /** The same, with a null target for a static one. */
  static Object ask(Class<?> owner, String getter, Object target) {
    try {
      Method method = owner.getMethod(getter);
      method.setAccessible(true);
      return method.invoke(target);
    } catch (ReflectiveOperationException e) {
      throw unknownVersion(owner, e);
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
      throw unknownVersion(owner, e);
    }
  }

  /** A method of pybridge's own, which need not be public. */
  public static MethodHandle own(Class<?> owner, String name, Class<?>... parameters) {
    try {
      return handle(owner.getDeclaredMethod(name, parameters));
    } catch (NoSuchMethodException e) {
      throw new LinkageError(name, e);
    }
  }

  public static MethodHandle handle(Method method) {
    return open(method, MethodHandles.Lookup::unreflect);
  }

  public static MethodHandle handle(Constructor<?> constructor) {
    return open(constructor, MethodHandles.Lookup::unreflectConstructor);
  }

  static MethodHandle getter(Field field) {
    return open(field, MethodHandles.Lookup::unreflectGetter);
  }

  public static MethodHandle setter(Field field) {
    return open(field, MethodHandles.Lookup::unreflectSetter);
  }

  private static <T extends AccessibleObject & Member> MethodHandle open(
      T member, Unreflection<T> unreflection) {
    try {
      member.trySetAccessible();
      return unreflection.of(MethodHandles.lookup(), member);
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

  /** Calls a handle that takes and gives {@code Object}s, and throws whatever it does. */
  static Object call(MethodHandle generic, Object target, Object argument) {
    try {
      return (Object) generic.invokeExact(target, argument);
    } catch (Throwable t) {
      throw rethrow(t);
    }
  }

  /** Calls one or more void handles of one type in turn. A tree stays shallow enough to inline. */
  public static MethodHandle inTurn(List<MethodHandle> steps) {
    int middle = steps.size() / 2;
    return middle == 0
        ? steps.get(0)
        : MethodHandles.foldArguments(
            inTurn(steps.subList(middle, steps.size())), inTurn(steps.subList(0, middle)));
  }

  private static LinkageError unknownVersion(Class<?> type, Exception cause) {
    return new LinkageError("pybridge does not know this version of " + type.getName(), cause);
  }

  /** Throws a source's own exception as it is, checked or not. */
  @SuppressWarnings("unchecked")
  public static <T extends Throwable> RuntimeException rethrow(Throwable thrown) throws T {
    throw (T) thrown;
  }
}
