package org.pybridge.internal.launch;

import java.lang.reflect.Method;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.pybridge.internal.adapters.objects.ExampleSplits;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.RowMethod;

/** A method that gives the examples of one of Python's {@code splits}. */
record SplitCalls(Construction method, Arguments splits) {
  /** Throws {@code IllegalArgumentException} unless every split fits the method. */
  SplitCalls {
    for (int split = 0; split < splits.values().size(); split++) {
      try {
        convert(method, splits, split);
      } catch (Coercion.Mismatch e) {
        throw new IllegalArgumentException(
            "splits[%d] is %s, which does not fit the first parameter of:%s"
                .formatted(
                    split,
                    Arguments.describe(splits.values().get(split)),
                    Construction.signatures(Stream.of(method.target()))));
      }
    }
  }

  /** Of a method's overloads, those whose first parameter fits the first split best; else all. */
  static List<Method> fitting(List<Method> overloads, Arguments splits) {
    TreeMap<Long, List<Method>> byCost = new TreeMap<>();
    for (Method overload : overloads) {
      Coercion coercion = new Coercion(splits.folder());
      try {
        coercion.convert(splits.values().get(0), overload.getGenericParameterTypes()[0]);
      } catch (Coercion.Mismatch e) {
        coercion.cost = Long.MAX_VALUE;
      }
      byCost.computeIfAbsent(coercion.cost, equal -> new ArrayList<>()).add(overload);
    }
    return byCost.isEmpty() ? overloads : byCost.firstEntry().getValue();
  }

  /** For one worker and epoch, whose calls share the other arguments. */
  Dataset dataset(Object receiver, List<RowMethod.Call> calls) throws Coercion.Mismatch {
    List<Object> others = method.values();
    List<String> names = splits.values().stream().map(String::valueOf).toList();
    return new ExampleSplits(
        names.size(),
        names::get,
        null,
        (Method) method.target(),
        (split, position) -> method.call(receiver, convert(method, splits, split), others),
        calls);
  }

  private static Object convert(Construction method, Arguments splits, int split)
      throws Coercion.Mismatch {
    Type type = method.target().getParameters()[0].getParameterizedType();
    return new Coercion(splits.folder()).convert(splits.values().get(split), type);
  }
}
