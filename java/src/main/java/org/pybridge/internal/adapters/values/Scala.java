package org.pybridge.internal.adapters.values;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.pybridge.internal.adapters.values.ValueType.Kind;

/** Scala's library, from 2.12 to 3. */
public final class Scala {
  public static final String ITERABLE = "scala.collection.Iterable";
  public static final String ITERATOR = "scala.collection.Iterator";

  private static final String MAP = "scala.collection.Map";
  private static final String OPTION = "scala.Option";
  private static final String PRODUCT = "scala.Product";

  private Scala() {}

  /** Makes a Scala collection of the declared type from a {@code List}; null if it cannot. */
  public static UnaryOperator<Object> collectionMaker(Class<?> declared) {
    Class<?> iterable = Reflection.supertype(declared, ITERABLE);
    if (iterable == null) {
      return null;
    }
    UnaryOperator<Object> buffer =
        Reflection.function(converter(iterable, "asScalaBuffer", List.class));
    for (String conversion : List.of("toList", "toVector", "toBuffer", "toSet")) {
      UnaryOperator<Object> convert = Reflection.function(iterable, conversion);
      if (declared.isInstance(convert.apply(buffer.apply(List.of())))) {
        return items -> convert.apply(buffer.apply(items));
      }
    }
    return null;
  }

  /** Makes Java's iterator of an instance of this kind of Scala's. */
  public static MethodHandle asJavaIterator(Class<?> type) {
    Class<?> iterator = Reflection.supertype(type, ITERATOR);
    return converter(iterator, "asJavaIterator", iterator);
  }

  /** What a class of Scala's library holds, or a case object; null for any other class. */
  static ValueType typeOf(Class<?> type) {
    String name = type.getName();
    if (Reflection.is(type, OPTION)) {
      return ValueType.option(Reflection.supertype(type, OPTION), "get");
    } else if (Reflection.is(type, MAP)) {
      Class<?> map = Reflection.supertype(type, MAP);
      return ValueType.viewed(
          Kind.MAP, type, Reflection.function(converter(map, "mapAsJavaMap", map)));
    } else if (name.startsWith("scala.collection.immutable.ArraySeq$of")) {
      return ValueType.viewed(Kind.LIST, type, Reflection.function(type, "unsafeArray"));
    } else if (Reflection.is(type, ITERABLE)) {
      MethodHandle iterator = Reflection.method(Reflection.supertype(type, ITERABLE), "iterator");
      MethodHandle converter = asJavaIterator(iterator.type().returnType());
      MethodHandle view = MethodHandles.filterReturnValue(iterator, converter);
      return ValueType.viewed(Kind.LIST, type, Reflection.function(view));
    } else if (name.equals("scala.math.BigInt")) {
      return ValueType.number(Scalar.BIG_INTEGER, Reflection.function(type, "bigInteger"));
    } else if (name.equals("scala.math.BigDecimal")) {
      return ValueType.number(Scalar.DECIMAL, Reflection.function(type, "bigDecimal"));
    } else if (Reflection.is(type, "scala.Enumeration$Value")) {
      return ValueType.viewed(Kind.TEXT, type, Object::toString);
    } else if (isProduct(type)
        && (isObject(type) || Reflection.is(type, "scala.runtime.EnumValue"))) {
      Class<?> product = Reflection.supertype(type, PRODUCT);
      return ValueType.viewed(Kind.TEXT, type, Reflection.function(product, "productPrefix"));
    }
    return null;
  }

  static boolean isProduct(Class<?> type) {
    return Reflection.is(type, PRODUCT);
  }

  private static boolean isObject(Class<?> type) {
    return Arrays.stream(type.getFields()).anyMatch(field -> field.getName().equals("MODULE$"));
  }

  /** {@code neighbour} is any class of the library. */
  private static MethodHandle converter(Class<?> neighbour, String name, Class<?> parameter) {
    Class<?> converters = Reflection.beside(neighbour, "scala.collection.JavaConverters");
    return Reflection.method(converters, name, parameter);
  }
}
