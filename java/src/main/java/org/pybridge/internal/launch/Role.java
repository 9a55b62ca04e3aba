package org.pybridge.internal.launch;

import java.lang.reflect.Executable;
import java.lang.reflect.Method;
import java.util.Set;
import java.util.random.RandomGenerator;
import org.pybridge.Shard;
import org.pybridge.internal.adapters.objects.Examples;

/** What a constructor or a method is named for, and so which parameters pybridge fills. */
enum Role {
  /** A first one may be a shard. */
  SOURCE("give examples", "only a Shard", ""),
  /** The first is a split. */
  SPLITS("take a split and return examples", "only the split", " after the split"),
  /** The first is a row, and a last one may be a generator. */
  MAP("take a row and return a value", "only the row and a RandomGenerator", " after the row"),
  /** As {@link #MAP}. */
  FILTER("take a row and return a boolean", MAP.parameters, MAP.place);

  private static final Set<String> NOTHING =
      Set.of("void", "java.lang.Void", "kotlin.Unit", "scala.runtime.BoxedUnit");

  // For errors: what such a method does, what it takes with no arguments, and where those go.
  final String shape;
  final String parameters;
  final String place;

  Role(String shape, String parameters, String place) {
    this.shape = shape;
    this.parameters = parameters;
    this.place = place;
  }

  static boolean takesShard(Executable target) {
    return target instanceof Method
        && target.getParameterCount() > 0
        && target.getParameterTypes()[0] == Shard.class;
  }

  /** How many parameters it fills before the arguments. */
  int before(Executable target) {
    return this != SOURCE || takesShard(target) ? 1 : 0;
  }

  int after(Executable target) {
    int last = target.getParameterCount() - 1;
    boolean random = last > 0 && target.getParameterTypes()[last] == RandomGenerator.class;
    return (this == MAP || this == FILTER) && random ? 1 : 0;
  }

  int filled(Executable target) {
    return before(target) + after(target);
  }

  /** Whether the method has its {@link #shape}. */
  boolean suits(Method method) {
    Class<?> result = method.getReturnType();
    return method.getParameterCount() >= before(method)
        && switch (this) {
          case SOURCE, SPLITS -> Examples.areGivenBy(result);
          case MAP -> !NOTHING.contains(result.getName());
          case FILTER -> result == boolean.class || result == Boolean.class;
        };
  }
}
