package org.pybridge.internal.adapters.values;

import java.lang.invoke.MethodHandle;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.WildcardType;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * What a value holds: by its own class, or by a declaration.
 *
 * @param name for errors
 * @param scalar for a number
 * @param view turns a value into what its kind says
 * @param items the declared type of a list's items
 * @param members for a record, unless only a value can tell
 */
public record ValueType(
    Kind kind,
    String name,
    Scalar scalar,
    UnaryOperator<Object> view,
    Supplier<ValueType> items,
    Supplier<Members> members) {

  public enum Kind {
    /** Viewed as one of its scalar's classes. */
    NUMBER,
    /** Viewed as a string. */
    TEXT,
    /** Viewed as its content, or null. */
    OPTION,
    /** Viewed as an array, a {@code Collection}, an {@code Iterator} or a {@code ByteBuffer}. */
    LIST,
    /** An object whose class decides its members. */
    RECORD,
    /** Viewed as its schema, which decides its members. */
    AVRO,
    /** Viewed as a {@code Map}. */
    MAP,
    /** A declaration that leaves it to the value, such as {@code Object}. */
    OPEN,
    /** There is no tensor for it. */
    UNFIT
  }

  public static final ValueType OPEN = viewed(Kind.OPEN, Object.class, null);

  private static final ClassValue<ValueType> OF_CLASS =
      new ClassValue<>() {
        @Override
        protected ValueType computeValue(Class<?> type) {
          return classify(type);
        }
      };

  /** The type of a value that is not null. It is never open. */
  public static ValueType of(Object value) {
    return OF_CLASS.get(value.getClass());
  }

  /** The content of an {@code Optional} or {@code Option}, which is null if it is empty. */
  public static Object unwrap(Object value) {
    if (value == null) {
      return null;
    }
    ValueType type = of(value);
    return type.kind == Kind.OPTION ? unwrap(type.view.apply(value)) : value;
  }

  /** What a declaration says of its values. An option counts as its content. */
  public static ValueType declared(Type type) {
    if (type instanceof WildcardType wildcard) {
      return declared(wildcard.getUpperBounds()[0]);
    } else if (type instanceof GenericArrayType array) {
      return list(type.getTypeName(), null, () -> declared(array.getGenericComponentType()));
    }
    Type raw = type instanceof ParameterizedType generic ? generic.getRawType() : type;
    if (!(raw instanceof Class<?> own) || own == Object.class) {
      return OPEN;
    }
    ValueType found = OF_CLASS.get(own);
    Supplier<ValueType> inner = found.items;
    if (type instanceof ParameterizedType generic && Reflection.isPlatform(own)) {
      inner = () -> declared(generic.getActualTypeArguments()[0]);
    }
    boolean isAbstract = Modifier.isAbstract(own.getModifiers());
    return switch (found.kind) {
      case OPTION -> inner.get();
      case LIST -> list(found.name, null, inner);
      case MAP, AVRO -> OPEN;
      case RECORD, UNFIT -> isAbstract ? OPEN : found;
      default -> found;
    };
  }

  public static ValueType number(Scalar scalar) {
    return number(scalar, UnaryOperator.identity());
  }

  public static ValueType number(Scalar scalar, UnaryOperator<Object> view) {
    return new ValueType(Kind.NUMBER, scalar.title(), scalar, view, null, null);
  }

  public static ValueType list(String name, UnaryOperator<Object> view, Supplier<ValueType> items) {
    return new ValueType(Kind.LIST, name, null, view, items, null);
  }

  public static ValueType bytes(String name, UnaryOperator<Object> view) {
    return list(name, view, () -> number(Scalar.UNSIGNED_BYTE));
  }

  /** A declaration that leaves the type to the value, and says what a plain number would count. */
  public static ValueType inUnit(String unit) {
    return new ValueType(Kind.OPEN, unit, null, null, null, null);
  }

  public static ValueType unfit(String name) {
    return new ValueType(Kind.UNFIT, name, null, null, null, null);
  }

  public static ValueType viewed(Kind kind, Class<?> type, UnaryOperator<Object> view) {
    return new ValueType(kind, type.getTypeName(), null, view, () -> OPEN, null);
  }

  /** What its numbers, or a list's, were declared to count: "" for nothing, null if not known. */
  public String unit() {
    return switch (kind) {
      case LIST -> items.get().unit();
      case NUMBER -> scalar.isPlain() ? "" : null;
      case OPEN -> name.equals(OPEN.name) ? null : name;
      default -> null;
    };
  }

  /** Whether it is taken apart into columns. */
  public boolean hasMembers() {
    return kind == Kind.RECORD || kind == Kind.AVRO || kind == Kind.MAP;
  }

  /** The members of a value of this type, which {@link #hasMembers}. */
  public Members membersOf(Object value) {
    return switch (kind) {
      case AVRO -> Avro.members(value.getClass(), view.apply(value));
      case MAP -> Members.ofMap((Map<?, ?>) view.apply(value));
      default -> members.get();
    };
  }

  private static ValueType classify(Class<?> type) {
    Scalar scalar = Scalar.of(type);
    String name = type.getTypeName();
    if (scalar != null) {
      return number(scalar);
    } else if (CharSequence.class.isAssignableFrom(type)
        || type == Character.class
        || type == char.class
        || type == UUID.class) {
      return viewed(Kind.TEXT, type, Object::toString);
    } else if (Enum.class.isAssignableFrom(type)) {
      return viewed(Kind.TEXT, type, value -> ((Enum<?>) value).name());
    } else if (type.isArray()) {
      return list(name, UnaryOperator.identity(), () -> declared(type.getComponentType()));
    } else if (Collection.class.isAssignableFrom(type)) {
      return viewed(Kind.LIST, type, UnaryOperator.identity());
    } else if (ByteBuffer.class.isAssignableFrom(type)) {
      return bytes(name, UnaryOperator.identity());
    } else if (Map.class.isAssignableFrom(type)) {
      return viewed(Kind.MAP, type, UnaryOperator.identity());
    } else if (type == Optional.class) {
      return viewed(Kind.OPTION, type, value -> ((Optional<?>) value).orElse(null));
    } else if (name.startsWith(Optional.class.getName())) {
      return option(type, "getAs" + name.substring(Optional.class.getName().length()));
    }
    ValueType found = Scala.typeOf(type);
    found = found == null ? Avro.typeOf(type) : found;
    if (found != null) {
      return found;
    }
    Members members = Members.of(type, ClassMembers.of(type));
    return members.byName().isEmpty()
        ? unfit(name)
        : new ValueType(Kind.RECORD, name, null, UnaryOperator.identity(), null, () -> members);
  }

  /** For a class with that getter and an {@code isEmpty}, such as {@code OptionalInt}. */
  public static ValueType option(Class<?> type, String getter) {
    UnaryOperator<Object> isEmpty = Reflection.function(type, "isEmpty");
    MethodHandle handle = Reflection.method(type, getter);
    UnaryOperator<Object> get = Reflection.function(handle);
    UnaryOperator<Object> view = value -> (Boolean) isEmpty.apply(value) ? null : get.apply(value);
    ValueType content = declared(handle.type().returnType());
    return new ValueType(Kind.OPTION, type.getName(), null, view, () -> content, null);
  }
}
