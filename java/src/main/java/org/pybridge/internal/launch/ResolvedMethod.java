package org.pybridge.internal.launch;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Set;
import java.util.random.RandomGenerator;
import org.pybridge.internal.dataset.RowMethod;

/** The method of a {@code map} or a {@code filter}, and how each worker comes to call it. */
final class ResolvedMethod {
  private static final Set<String> OPTIONS =
      Set.of(
          "java.util.Optional",
          "java.util.OptionalInt",
          "java.util.OptionalLong",
          "java.util.OptionalDouble",
          "scala.Option");

  final RowMethod method;
  private final NamedMethod named;

  /** Throws {@code IllegalArgumentException} unless exactly one method fits best. */
  ResolvedMethod(Class<?> type, String name, boolean filter, Arguments arguments) {
    NamedMethod.Use use = filter ? NamedMethod.Use.FILTER : NamedMethod.Use.MAP;
    named = NamedMethod.choose(type, name, use, arguments);
    Method target = named.method();
    boolean random = Construction.Role.ROW.after(target) > 0;
    method =
        new RowMethod(
            type.getName().replaceFirst("\\$$", "") + "::" + name,
            target.getGenericParameterTypes()[0],
            target.getGenericReturnType(),
            filter,
            filter || OPTIONS.contains(target.getReturnType().getName()),
            random,
            handle(target, random, named.constructs()));
  }

  /**
   * Prepares one worker's calls. Their state is a new instance, which joins {@code toClose} if it
   * can be closed; or else an array of the receiver, if any, and the arguments.
   */
  RowMethod.Call open(int index, List<AutoCloseable> toClose) throws Exception {
    Object receiver = named.receiver().call();
    if (named.constructs()) {
      if (receiver instanceof AutoCloseable closeable) {
        toClose.add(closeable);
      }
      return new RowMethod.Call(method, receiver, index);
    }
    List<Object> state = named.invocation().values();
    state.add(0, receiver);
    return new RowMethod.Call(method, state.toArray(), index);
  }

  private static MethodHandle handle(Method target, boolean random, boolean constructs) {
    MethodHandle handle;
    try {
      handle = MethodHandles.lookup().unreflect(target).asFixedArity();
    } catch (IllegalAccessException e) {
      throw new LinkageError(target + " was made accessible, and is not", e);
    }
    if (Modifier.isStatic(target.getModifiers())) {
      handle = MethodHandles.dropArguments(handle, 0, Object.class);
    }
    if (!random) {
      handle =
          MethodHandles.dropArguments(
              handle, handle.type().parameterCount(), RandomGenerator.class);
    }
    // It now takes the receiver, the row, the arguments and the generator.
    int last = handle.type().parameterCount() - 1;
    int[] sources = new int[last + 1];
    sources[1] = 1;
    sources[last] = 2;
    for (int i = 0; i < last; i++) {
      if (i != 1) {
        MethodHandle part =
            constructs ? MethodHandles.identity(Object.class) : item(Math.max(0, i - 1));
        Class<?> parameter = handle.type().parameterType(i);
        handle =
            MethodHandles.filterArguments(
                handle, i, part.asType(methodType(parameter, Object.class)));
      }
    }
    Class<?> row = target.getParameterTypes()[0];
    return MethodHandles.permuteArguments(
        handle,
        methodType(target.getReturnType(), Object.class, row, RandomGenerator.class),
        sources);
  }

  private static MethodHandle item(int index) {
    return MethodHandles.insertArguments(
        MethodHandles.arrayElementGetter(Object[].class), 1, index);
  }
}
