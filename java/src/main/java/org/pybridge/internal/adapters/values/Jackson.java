package org.pybridge.internal.adapters.values;

import static java.lang.invoke.MethodType.genericMethodType;

import java.lang.invoke.MethodHandle;
import java.util.AbstractSet;
import java.util.Iterator;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.pybridge.internal.adapters.values.ValueType.Kind;

/** The trees of Jackson 2 and 3. An object is a map, and only values show types. */
final class Jackson {
  private Jackson() {}

  /** What a class of node holds; null for any other class. */
  static ValueType typeOf(Class<?> type) {
    Class<?> node = Reflection.shaded(type, "jackson.databind.JsonNode");
    if (node == null) {
      return null;
    }
    for (Class<?> own = type; own != node; own = own.getSuperclass()) {
      ValueType found = own.getName().startsWith(node.getPackageName()) ? known(own) : null;
      if (found != null) {
        return found;
      }
    }
    return ValueType.unfit(type.getName());
  }

  private static ValueType known(Class<?> type) {
    return switch (type.getSimpleName()) {
      case "ObjectNode" -> ValueType.viewed(Kind.MAP, type, objects(type));
      case "ArrayNode" -> ValueType.viewed(Kind.LIST, type, UnaryOperator.identity());
      case "TextNode" -> ValueType.viewed(Kind.TEXT, type, Reflection.function(type, "textValue"));
      case "StringNode" ->
          ValueType.viewed(Kind.TEXT, type, Reflection.function(type, "stringValue"));
      case "BooleanNode" -> number(Scalar.BOOLEAN, type, "booleanValue");
      // The parser picks one of these by each value's size.
      case "ShortNode", "IntNode", "LongNode", "BigIntegerNode" ->
          number(Scalar.JSON_INTEGER, type, "numberValue");
      case "FloatNode", "DoubleNode" -> number(Scalar.DOUBLE, type, "doubleValue");
      case "DecimalNode" -> number(Scalar.DECIMAL, type, "decimalValue");
      case "NullNode", "MissingNode" -> ValueType.viewed(Kind.OPTION, type, node -> null);
      case "POJONode" -> ValueType.viewed(Kind.OPTION, type, Reflection.function(type, "getPojo"));
      case "BinaryNode" -> ValueType.bytes(type, Reflection.function(type, "binaryValue"));
      default -> null;
    };
  }

  private static ValueType number(Scalar scalar, Class<?> type, String getter) {
    return ValueType.number(scalar, Reflection.function(type, getter));
  }

  /** Views an {@code ObjectNode} as a map, with no copy. */
  private static UnaryOperator<Object> objects(Class<?> type) {
    MethodHandle get = Reflection.method(type, "get", String.class).asType(genericMethodType(2));
    UnaryOperator<Object> size = Reflection.function(type, "size");
    UnaryOperator<Object> entries =
        Reflection.function(type, Reflection.has(type, "fields") ? "fields" : "properties");
    return node ->
        new Maps.Document() {
          @Override
          public Object get(Object key) {
            return Reflection.call(get, node, key);
          }

          @Override
          public Set<Map.Entry<String, Object>> entrySet() {
            return new AbstractSet<>() {
              @Override
              @SuppressWarnings("unchecked")
              public Iterator<Map.Entry<String, Object>> iterator() {
                Object all = entries.apply(node);
                return (Iterator<Map.Entry<String, Object>>)
                    (all instanceof Iterable<?> set ? set.iterator() : all);
              }

              @Override
              public int size() {
                return (Integer) size.apply(node);
              }
            };
          }
        };
  }
}
