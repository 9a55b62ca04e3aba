package org.pybridge.internal.adapters.values;

import java.lang.invoke.MethodHandle;
import java.lang.reflect.Array;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.WildcardType;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.Iterator;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * What a value holds: by its own class, or by a declaration.
 *
 * @param name for errors
 * @param scalar for a number
 * @param view turns a value into what its kind says
 * @param items the declared type of a list's items
 * @param members for a record, unless only a value can tell
 * @param entries for a declared map, the lists of its keys and its values
 */
public record ValueType(
    Kind kind,
    String name,
    Scalar scalar,
    UnaryOperator<Object> view,
    Supplier<ValueType> items,
    Supplier<Members> members,
    Supplier<Members> entries) {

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
    /** Viewed as its schema, Avro's or Protobuf's, which decides its members. */
    SCHEMA,
    /** Viewed as a {@code Map}. If it is declared so, its columns are its entries. */
    MAP,
    /** A declaration that leaves it to the value, such as {@code Object}. */
    OPEN,
    /** There is no tensor for it. */
    UNFIT
  }

  /** Records and lists may lie this deep within one another. */
  public static final int DEEPEST = 16;

  public static final ValueType OPEN = viewed(Kind.OPEN, Object.class, null);

  /** As {@link #OPEN}, for a member that may well be null throughout, and then counts as text. */
  public static final ValueType OFTEN_NULL = viewed(Kind.OPEN, Object.class, null);

  private static final ValueType BYTE = number(Scalar.UNSIGNED_BYTE);

  private static final ClassValue<ValueType> OF_CLASS = Reflection.perClass(ValueType::classify);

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

  /** The items of a value that is a list. Primitives are boxed one by one. */
  public static Iterator<?> itemsOf(Object list) {
    Object view = of(list).view.apply(list);
    if (view instanceof Iterable<?> all) {
      return all.iterator();
    } else if (view instanceof ByteBuffer bytes) {
      return IntStream.range(bytes.position(), bytes.limit()).mapToObj(bytes::get).iterator();
    } else if (view instanceof Iterator<?> rest) {
      return rest;
    }
    return IntStream.range(0, Array.getLength(view)).mapToObj(i -> Array.get(view, i)).iterator();
  }

  /** Whether a value is a record or a map, or lists of which the first item shows that. */
  public static boolean holdsRecords(Object value) {
    ValueType first = firstWithin(value, 0);
    return first != null && first.hasMembers();
  }

  private static ValueType firstWithin(Object given, int depth) {
    Object value = unwrap(given);
    ValueType type = value == null ? null : of(value);
    if (type == null || type.kind != Kind.LIST || depth == DEEPEST) {
      return type;
    }
    ValueType first = type.innermost().kind == Kind.OPEN ? null : type.innermost();
    for (Iterator<?> rest = itemsOf(value); first == null && rest.hasNext(); ) {
      first = firstWithin(rest.next(), depth + 1);
    }
    return first;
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
      Type[] arguments = generic.getActualTypeArguments();
      inner = () -> declared(arguments[0]);
      if (found.kind == Kind.MAP && arguments.length == 2 && arguments[1] != Object.class) {
        return map(Kind.OPEN, inner, () -> declared(arguments[1]));
      }
    }
    boolean isAbstract = Modifier.isAbstract(own.getModifiers());
    return switch (found.kind) {
      case OPTION -> inner.get();
      case LIST -> list(found.name, null, inner);
      case MAP, SCHEMA -> OPEN;
      case RECORD, UNFIT -> isAbstract ? OPEN : found;
      default -> found;
    };
  }

  public static ValueType number(Scalar scalar) {
    return number(scalar, UnaryOperator.identity());
  }

  public static ValueType number(Scalar scalar, UnaryOperator<Object> view) {
    return new ValueType(Kind.NUMBER, scalar.title(), scalar, view, null, null, null);
  }

  public static ValueType list(String name, UnaryOperator<Object> view, Supplier<ValueType> items) {
    return new ValueType(Kind.LIST, name, null, view, items, null, null);
  }

  /** A declared map. As an open one its columns are its keys, unless fields name its entries. */
  static ValueType map(Kind kind, Supplier<ValueType> keys, Supplier<ValueType> values) {
    return new ValueType(kind, OPEN.name, null, null, null, null, () -> Maps.entries(keys, values));
  }

  static ValueType record(Class<?> type, Members members) {
    return new ValueType(
        Kind.RECORD, type.getTypeName(), null, UnaryOperator.identity(), null, () -> members, null);
  }

  /** A record that a schema declares. */
  static ValueType ofSchema(String name, Supplier<Members> members) {
    return new ValueType(Kind.SCHEMA, name, null, null, null, members, null);
  }

  /** The same, but that a declared map's columns are its entries. */
  ValueType preferringEntries() {
    return entries == null ? this : new ValueType(Kind.MAP, name, null, null, null, null, entries);
  }

  /** The declared type of the values within all its lists. */
  public ValueType innermost() {
    return kind == Kind.LIST ? items.get().innermost() : this;
  }

  /** For a class whose getter gives a {@code byte[]}, which counts from 0 to 255. */
  static ValueType bytes(Class<?> type, UnaryOperator<Object> getter) {
    return list(type.getName(), of -> ByteBuffer.wrap((byte[]) getter.apply(of)), () -> BYTE);
  }

  /** A declaration that leaves the type to the value, and says what a plain number would count. */
  public static ValueType inUnit(String unit) {
    return new ValueType(Kind.OPEN, unit, null, null, null, null, null);
  }

  public static ValueType unfit(String name) {
    return new ValueType(Kind.UNFIT, name, null, null, null, null, null);
  }

  public static ValueType viewed(Kind kind, Class<?> type, UnaryOperator<Object> view) {
    return new ValueType(kind, type.getTypeName(), null, view, () -> OPEN, null, null);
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
    return kind == Kind.RECORD || kind == Kind.SCHEMA || kind == Kind.MAP;
  }

  /** The members of a value of this type, which {@link #hasMembers}. */
  public Members membersOf(Object value) {
    return switch (kind) {
      case SCHEMA ->
          Protobuf.isMessage(value.getClass())
              ? Protobuf.members(value.getClass(), view.apply(value))
              : Avro.members(value.getClass(), view.apply(value));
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
      return list(name, UnaryOperator.identity(), () -> BYTE);
    } else if (Map.class.isAssignableFrom(type)) {
      return viewed(Kind.MAP, type, UnaryOperator.identity());
    } else if (type == Optional.class) {
      return viewed(Kind.OPTION, type, value -> ((Optional<?>) value).orElse(null));
    } else if (name.startsWith(Optional.class.getName())) {
      return option(type, "getAs" + name.substring(Optional.class.getName().length()));
    }
    ValueType found = Scala.typeOf(type);
    found = found == null ? Avro.typeOf(type) : found;
    found = found == null ? Protobuf.typeOf(type) : found;
    found = found == null ? Jackson.typeOf(type) : found;
    found = found == null ? Kafka.typeOf(type) : found;
    if (found != null) {
      return found;
    }
    Members members = Members.of(type, ClassMembers.of(type));
    return members.byName().isEmpty() ? unfit(name) : record(type, members);
  }

  /** For a class with that getter and an {@code isEmpty}, such as {@code OptionalInt}. */
  public static ValueType option(Class<?> type, String getter) {
    UnaryOperator<Object> isEmpty = Reflection.function(type, "isEmpty");
    MethodHandle handle = Reflection.method(type, getter);
    UnaryOperator<Object> get = Reflection.function(handle);
    UnaryOperator<Object> view = value -> (Boolean) isEmpty.apply(value) ? null : get.apply(value);
    ValueType content = declared(handle.type().returnType());
    return new ValueType(Kind.OPTION, type.getName(), null, view, () -> content, null, null);
  }
}
