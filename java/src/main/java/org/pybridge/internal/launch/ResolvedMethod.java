package org.pybridge.internal.launch;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.pybridge.internal.adapters.values.Reflection;
import org.pybridge.internal.dataset.RowMethod;

/** The method of a {@code map} or a {@code filter}, and how each worker comes to call it. */
final class ResolvedMethod {
  private static final String OPTION = "java\\.util\\.Optional(Int|Long|Double)?|scala\\.Option";

  final RowMethod method;
  final Arguments arguments;
  final ClassLoader classLoader;
  private final NamedMethod named;

  /** Throws {@code IllegalArgumentException} unless exactly one method fits best. */
  ResolvedMethod(Class<?> type, String name, Role role, Arguments arguments) {
    this.arguments = arguments;
    classLoader = type.getClassLoader();
    named = NamedMethod.choose(type, name, role, arguments, null);
    Method target = named.method();
    boolean filter = role == Role.FILTER;
    boolean random = role.after(target) > 0;
    method =
        new RowMethod(
            type.getName().replaceFirst("\\$$", "") + "::" + name,
            target.getGenericParameterTypes()[0],
            target.getGenericReturnType(),
            filter,
            filter || target.getReturnType().getName().matches(OPTION),
            random,
            handle(target, random),
            new AtomicReference<>());
  }

  /**
   * Prepares one worker's calls. Their state is an array of the receiver and the arguments. A new
   * instance joins {@code toClose} if it can be closed.
   */
  RowMethod.Call open(int index, List<AutoCloseable> toClose) throws Exception {
    Object receiver = named.receiver().call();
    if (named.constructs() && receiver instanceof AutoCloseable closeable) {
      toClose.add(closeable);
    }
    List<Object> state = named.invocation().values();
    state.add(0, receiver);
    return new RowMethod.Call(method, state.toArray(), index);
  }

  private static MethodHandle handle(Method target, boolean random) {
    MethodHandle handle = Reflection.handle(target).asFixedArity();
    if (Modifier.isStatic(target.getModifiers())) {
      handle = MethodHandles.dropArguments(handle, 0, Object.class);
    }
    if (!random) {
      handle =
          MethodHandles.dropArguments(
              handle, handle.type().parameterCount(), RandomGenerator.class);
    }
    // It now takes the receiver, the row, the arguments and the generator.
    int state = handle.type().parameterCount() - 2;
    handle = swapped(swapped(handle).asSpreader(1, Object[].class, state));
    return handle.asType(
        MethodType.genericMethodType(2).appendParameterTypes(RandomGenerator.class));
  }

  /** The same, with its first two parameters in the other order. */
  private static MethodHandle swapped(MethodHandle handle) {
    MethodType own = handle.type();
    MethodType type = own.dropParameterTypes(0, 1).insertParameterTypes(1, own.parameterType(0));
    int[] order = IntStream.range(0, own.parameterCount()).map(i -> i < 2 ? 1 - i : i).toArray();
    return MethodHandles.permuteArguments(handle, type, order);
  }
}
