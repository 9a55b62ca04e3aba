package org.pybridge.internal.launch;

import java.io.File;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Type;
import java.lang.reflect.WildcardType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.function.UnaryOperator;
import org.pybridge.internal.WorkingFolder;
import org.pybridge.internal.adapters.values.Reflection;
import org.pybridge.internal.adapters.values.Scala;

/**
 * Converts Python's values to declared Java types, and adds up a cost for the conversions, by which
 * the best constructor is chosen.
 *
 * <p>Collections are built anew for each conversion, so no two workers share one. An object of the
 * user's passes as it is.
 */
final class Coercion {
  /** A value that does not fit the type. */
  @SuppressWarnings("serial")
  static final class Mismatch extends Exception {}

  private static final int SUPERTYPE = 8;

  private final String folder;
  long cost;

  Coercion(String folder) {
    this.folder = folder;
  }

  Object convert(Object value, Type type) throws Mismatch {
    if (type instanceof WildcardType wildcard) {
      Type[] lower = wildcard.getLowerBounds();
      return convert(value, lower.length > 0 ? lower[0] : wildcard.getUpperBounds()[0]);
    }
    Class<?> declared = Reflection.raw(type);
    Class<?> boxed = MethodType.methodType(declared).wrap().returnType();
    if (value == null) {
      return accept(!declared.isPrimitive(), null, 0);
    } else if (value instanceof Arguments.Items items) {
      return items(items, type, declared);
    } else if (value instanceof Arguments.Entries entries) {
      return entries(entries, type, declared);
    } else if (value instanceof Arguments.Binary binary) {
      return convert(HexFormat.of().parseHex(binary.hex()), declared);
    } else if (boxed.isInstance(value)) {
      Object meant = value instanceof String text ? meaning(text, declared) : value;
      return accept(true, meant, boxed == value.getClass() || boxed == Path.class ? 0 : SUPERTYPE);
    } else if (value instanceof Long || value instanceof BigInteger) {
      return whole(new BigInteger(value.toString()), boxed);
    } else if (value instanceof Double real) {
      return real(real, boxed);
    } else if (value instanceof String || value instanceof Path) {
      return text(meaning(value.toString(), declared), boxed);
    }
    throw new Mismatch();
  }

  /** A relative path stays as it is for as long as Java would find the same file by it. */
  private String meaning(String text, Class<?> type) {
    boolean path = type == Path.class || type == File.class;
    if (!(path || text.startsWith("jdbc:")) || WorkingFolder.isJavas(folder)) {
      return text;
    }
    return path ? Path.of(folder).resolve(text).toString() : WorkingFolder.resolveUrl(text, folder);
  }

  private Object accept(boolean fits, Object value, int distance) throws Mismatch {
    if (!fits) {
      throw new Mismatch();
    }
    cost += distance;
    return value;
  }

  private Object whole(BigInteger value, Class<?> type) throws Mismatch {
    if (type == Integer.class) {
      return accept(value.bitLength() < Integer.SIZE, value.intValue(), 1);
    } else if (type == Short.class) {
      return accept(value.bitLength() < Short.SIZE, value.shortValue(), 2);
    } else if (type == Byte.class) {
      return accept(value.bitLength() < Byte.SIZE, value.byteValue(), 3);
    } else if (type == BigInteger.class) {
      return accept(true, value, 4);
    } else if (type == Double.class) {
      return accept(isExactly(value.doubleValue(), value), value.doubleValue(), 5);
    } else if (type == Float.class) {
      return accept(isExactly(value.floatValue(), value), value.floatValue(), 6);
    }
    return accept(type == BigDecimal.class, new BigDecimal(value), 7);
  }

  private static boolean isExactly(double real, BigInteger whole) {
    return Double.isFinite(real) && new BigDecimal(real).toBigInteger().equals(whole);
  }

  private Object real(Double value, Class<?> type) throws Mismatch {
    if (type == BigDecimal.class && Double.isFinite(value)) {
      return accept(true, BigDecimal.valueOf(value), 2);
    }
    boolean inRange = Float.isFinite(value.floatValue()) || !Double.isFinite(value);
    return accept(type == Float.class && inRange, value.floatValue(), 1);
  }

  private Object text(String value, Class<?> type) throws Mismatch {
    if (type == Path.class) {
      return accept(true, Path.of(value), 1);
    } else if (type == File.class) {
      return accept(true, new File(value), 2);
    } else if (type == Character.class && value.length() == 1) {
      return accept(true, value.charAt(0), 3);
    } else if (type.isEnum()) {
      for (Object constant : type.getEnumConstants()) {
        if (((Enum<?>) constant).name().equals(value)) {
          return accept(true, constant, 4);
        }
      }
    }
    return accept(type.isInstance(value), value, 3);
  }

  private Object items(List<Object> values, Type type, Class<?> declared) throws Mismatch {
    if (declared.isArray()) {
      Object array = Array.newInstance(declared.getComponentType(), values.size());
      for (int i = 0; i < values.size(); i++) {
        Array.set(array, i, convert(values.get(i), Reflection.component(type)));
      }
      return accept(true, array, 1);
    }
    boolean list = declared.isAssignableFrom(ArrayList.class);
    boolean scala = declared.getName().startsWith("scala.");
    Collection<Object> result = list || scala ? new ArrayList<>() : new LinkedHashSet<>();
    for (Object value : values) {
      result.add(convert(value, Reflection.argument(type, 0)));
    }
    if (scala) {
      UnaryOperator<Object> maker = Scala.collectionMaker(declared);
      return accept(maker != null, maker == null ? null : maker.apply(result), 2);
    }
    int distance = declared == Object.class ? SUPERTYPE : list ? 0 : 2;
    return accept(declared.isInstance(result), result, distance);
  }

  private Object entries(Map<?, ?> given, Type type, Class<?> declared) throws Mismatch {
    boolean properties = declared == Properties.class;
    Map<Object, Object> result = properties ? new Properties() : new LinkedHashMap<>();
    for (Map.Entry<?, ?> entry : given.entrySet()) {
      Object value = entry.getValue();
      if (properties) {
        // getProperty() sees strings alone.
        boolean scalar =
            !(value instanceof Collection || value instanceof Map || value instanceof Record);
        value = accept(value != null && scalar, meaning(String.valueOf(value), String.class), 0);
      } else {
        value = convert(value, Reflection.argument(type, 1));
      }
      result.put(
          convert(entry.getKey(), properties ? String.class : Reflection.argument(type, 0)), value);
    }
    int distance = declared == Object.class ? SUPERTYPE : properties ? 1 : 0;
    return accept(declared.isInstance(result), result, distance);
  }
}
