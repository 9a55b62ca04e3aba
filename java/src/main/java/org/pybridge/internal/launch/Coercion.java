package org.pybridge.internal.launch;

import java.io.File;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.pybridge.internal.Mask;
import org.pybridge.internal.WorkingFolder;
import org.pybridge.internal.adapters.objects.Scala;

/**
 * Converts Python's values to declared Java types, and adds up a cost for the conversions, by which
 * the best constructor is chosen.
 *
 * <p>Python's values come as null, {@code Boolean}, {@code Long}, {@code BigInteger}, {@code
 * Double}, {@code String}, {@code Path} and the records below. Collections are built anew for each
 * conversion, so no two workers share one. Any other object passes as it is.
 */
public final class Coercion {
  /** A Python list, tuple, set or array. */
  public record Items(List<Object> values) {}

  /** A Python mapping: keys and values in turn. */
  public record Entries(List<Object> keysAndValues) {}

  /** Python's {@code bytes}, in hexadecimal. */
  public record Binary(String hex) {}

  /**
   * A Python string, and the working folder in which it was given.
   *
   * @param secret whether it stands for an environment variable, and so is never shown
   */
  public record Text(String value, String folder, boolean secret) {}

  /** A value that does not fit the type. */
  static final class Mismatch extends Exception {
    private static final long serialVersionUID = 1;

    Mismatch() {
      super(null, null, false, false);
    }
  }

  private static final int SUPERTYPE = 8;

  private long cost;

  long cost() {
    return cost;
  }

  static Mask maskOf(List<Object> arguments) {
    List<String> known = new ArrayList<>();
    return new Mask(arguments.stream().map(value -> plain(value, known)).toList(), known);
  }

  /** Returns a value as strings, lists and maps, and notes those that are secret. */
  private static Object plain(Object value, List<String> known) {
    if (value instanceof Items items) {
      return items.values().stream().map(item -> plain(item, known)).toList();
    } else if (value instanceof Entries entries) {
      List<Object> flat = entries.keysAndValues();
      Map<Object, Object> map = new LinkedHashMap<>();
      for (int i = 0; i < flat.size(); i += 2) {
        map.put(plain(flat.get(i), known), plain(flat.get(i + 1), known));
      }
      return map;
    } else if (value instanceof Text text && text.secret()) {
      known.add(text.value());
    }
    return value instanceof Text text ? text.value() : value;
  }

  Object convert(Object value, Type type) throws Mismatch {
    if (type instanceof WildcardType wildcard) {
      Type[] lower = wildcard.getLowerBounds();
      return convert(value, lower.length > 0 ? lower[0] : wildcard.getUpperBounds()[0]);
    }
    Class<?> declared = rawClass(type);
    Class<?> boxed = MethodType.methodType(declared).wrap().returnType();
    if (value == null) {
      return accept(!declared.isPrimitive(), null, 0);
    } else if (value instanceof Items items) {
      return items(items.values(), type, declared);
    } else if (value instanceof Entries entries) {
      return entries(entries.keysAndValues(), type, declared);
    } else if (value instanceof Binary binary) {
      return convert(java.util.HexFormat.of().parseHex(binary.hex()), declared);
    } else if (value instanceof Text text) {
      return convert(meaning(text, declared), declared);
    } else if (boxed.isInstance(value)) {
      return accept(true, value, boxed == value.getClass() || boxed == Path.class ? 0 : SUPERTYPE);
    } else if (value instanceof Long || value instanceof BigInteger) {
      return whole(new BigInteger(value.toString()), boxed);
    } else if (value instanceof Double real) {
      return real(real, boxed);
    } else if (value instanceof String || value instanceof Path) {
      return text(value.toString(), boxed);
    }
    throw new Mismatch();
  }

  /** A relative path stays as it is for as long as Java would find the same file by it. */
  private static String meaning(Text text, Class<?> type) {
    boolean path = type == Path.class || type == File.class;
    if (!(path || text.value().startsWith("jdbc:")) || WorkingFolder.isJavas(text.folder())) {
      return text.value();
    }
    return path
        ? Path.of(text.folder()).resolve(text.value()).toString()
        : WorkingFolder.resolveUrl(text.value(), text.folder());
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
      Type element =
          type instanceof GenericArrayType generic
              ? generic.getGenericComponentType()
              : declared.getComponentType();
      Object array = Array.newInstance(declared.getComponentType(), values.size());
      for (int i = 0; i < values.size(); i++) {
        Array.set(array, i, convert(values.get(i), element));
      }
      return accept(true, array, 1);
    }
    boolean list = declared.isAssignableFrom(ArrayList.class);
    boolean scala = declared.getName().startsWith("scala.");
    Collection<Object> result = list || scala ? new ArrayList<>() : new LinkedHashSet<>();
    for (Object value : values) {
      result.add(convert(value, typeArgument(type, 0)));
    }
    if (scala) {
      Object collection = Scala.collection(declared, new ArrayList<>(result));
      return accept(collection != null, collection, 2);
    }
    int distance = declared == Object.class ? SUPERTYPE : list ? 0 : 2;
    return accept(declared.isInstance(result), result, distance);
  }

  private Object entries(List<Object> flat, Type type, Class<?> declared) throws Mismatch {
    boolean properties = declared == Properties.class;
    Map<Object, Object> result = properties ? new Properties() : new LinkedHashMap<>();
    for (int i = 0; i < flat.size(); i += 2) {
      Object value = flat.get(i + 1);
      if (properties) {
        value = value instanceof Text text ? meaning(text, String.class) : value;
        // getProperty() sees strings alone.
        boolean scalar = value != null && !(value instanceof Record);
        result.put(convert(flat.get(i), String.class), accept(scalar, String.valueOf(value), 0));
      } else {
        result.put(
            convert(flat.get(i), typeArgument(type, 0)), convert(value, typeArgument(type, 1)));
      }
    }
    int distance = declared == Object.class ? SUPERTYPE : properties ? 1 : 0;
    return accept(declared.isInstance(result), result, distance);
  }

  private static Type typeArgument(Type type, int index) {
    return type instanceof ParameterizedType generic
            && index < generic.getActualTypeArguments().length
        ? generic.getActualTypeArguments()[index]
        : Object.class;
  }

  private static Class<?> rawClass(Type type) {
    if (type instanceof ParameterizedType generic) {
      return (Class<?>) generic.getRawType();
    } else if (type instanceof GenericArrayType array) {
      return rawClass(array.getGenericComponentType()).arrayType();
    } else if (type instanceof TypeVariable<?> variable) {
      return rawClass(variable.getBounds()[0]);
    }
    return (Class<?>) type;
  }
}
