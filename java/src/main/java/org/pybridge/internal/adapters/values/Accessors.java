package org.pybridge.internal.adapters.values;

import static org.pybridge.internal.adapters.values.ClassMembers.squeezed;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.pybridge.internal.adapters.values.Members.Member;
import org.pybridge.internal.adapters.values.ValueType.Kind;
import org.pybridge.internal.column.DataException;

/** The getters that protoc generates for the fields of one message, or of its builder. */
final class Accessors {
  private static final String NUMBER = "_FIELD_NUMBER";

  private final Class<?> type;

  /** By their names in lower case, as a field's name does not tell every capital. */
  private final Map<String, Method> getters = new HashMap<>();

  Accessors(Class<?> type) {
    this.type = type;
    for (Method method : faceOf(type).getDeclaredMethods()) {
      if (method.getParameterCount() == 0) {
        // Two that differ only in case are left to the descriptor.
        String name = method.getName().toLowerCase(Locale.ROOT);
        getters.put(name, getters.containsKey(name) ? null : method);
      }
    }
  }

  static boolean areGeneratedFor(Class<?> type) {
    return !Modifier.isAbstract(type.getModifiers()) && faceOf(type) != null;
  }

  /** The same members, which call a getter where that gives the same as the descriptor would. */
  Members speedUp(Members described) {
    List<Member> members = described.byName().values().stream().map(this::direct).toList();
    return withProperties(members, described.aliases());
  }

  /** The members of a lite message, in the order of their declaration. */
  Members withoutDescriptor() {
    Class<?> message = type.getSimpleName().equals("Builder") ? type.getDeclaringClass() : type;
    List<Member> members = new ArrayList<>();
    for (Field constant : message.getDeclaredFields()) {
      if (constant.getName().endsWith(NUMBER)) {
        members.add(lite(constant.getName().replace(NUMBER, "").toLowerCase(Locale.ROOT)));
      }
    }
    return withProperties(members, Map.of());
  }

  private Member direct(Member member) {
    Method getter = find("get", member.name(), "");
    Method test = find("has", member.name(), "");
    ValueType wanted = member.type().get();
    Method typed = wanted.kind() == Kind.LIST ? find("get", member.name(), "list") : getter;
    if (typed != null && wanted.innermost().kind() == Kind.SCHEMA) {
      // Its own class tells the properties of a message within this one.
      Supplier<ValueType> declared = () -> ValueType.declared(typed.getGenericReturnType());
      return new Member(member.name(), declared, member.getter(), null);
    } else if (getter == null) {
      return member;
    }
    Class<?> result = getter.getReturnType();
    MethodHandle handle = Reflection.handle(getter);
    if (result == int.class && wanted.scalar() == Scalar.LONG) {
      MethodHandle widen = Reflection.method(Integer.class, "toUnsignedLong", int.class);
      handle = MethodHandles.filterReturnValue(handle, widen);
    } else if (result != String.class
        && (!result.isPrimitive() || Scalar.of(result) != wanted.scalar())) {
      return member;
    }
    boolean primitive = test == null && result.isPrimitive();
    return new Member(member.name(), member.type(), ifSet(test, handle), primitive ? handle : null);
  }

  private Member lite(String name) {
    Method map = find("get", name, "map");
    Method list = find("get", name, "list");
    boolean repeated = find("get", name, "count") != null && (map != null || list != null);
    Method getter = !repeated ? find("get", name, "") : map == null ? list : map;
    if (getter == null) {
      String why = "field of a lite message whose getter has another name";
      return new Member(name, () -> ValueType.unfit(why), message -> null, null);
    }
    UnaryOperator<Object> get = ifSet(find("has", name, ""), Reflection.handle(getter));
    return new Member(
        name,
        () -> ValueType.declared(getter.getGenericReturnType()).preferringEntries(),
        message -> checkSigns(get.apply(message)),
        null);
  }

  /** Java has one type for int32 and uint32, and only a descriptor tells them apart. */
  private static Object checkSigns(Object value) {
    if (value instanceof Map<?, ?> map) {
      checkSigns(map.keySet());
      checkSigns(map.values());
    } else if (value instanceof Collection<?> items) {
      items.forEach(Accessors::checkSigns);
    } else if ((value instanceof Integer || value instanceof Long)
        && ((Number) value).longValue() < 0) {
      throw new DataException(
          "the value %s, which may be a large unsigned one,".formatted(value),
          "A lite message does not tell. Generate it without lite, or map it to a record.");
    }
    return value;
  }

  /** Lets a field name a bean property too: {@code userId} for {@code user_id}, and any other. */
  private Members withProperties(List<Member> members, Map<String, Member> parts) {
    Map<String, Member> aliases = new LinkedHashMap<>(parts);
    Map<String, Member> byProperty = new HashMap<>();
    for (String suffix : List.of("", "list", "map")) {
      members.forEach(member -> byProperty.putIfAbsent(squeezed(member.name()) + suffix, member));
    }
    for (Member property : ClassMembers.of(type)) {
      String name = property.name();
      // Of foo_bar and foobar, only the getter itself tells which is meant.
      boolean twin =
          members.stream().filter(one -> squeezed(one.name()).equals(squeezed(name))).count() > 1;
      Member own = twin ? null : byProperty.get(squeezed(name));
      aliases.put(name, own == null ? property : own.renamed(name));
      parts.forEach(
          (dotted, part) -> {
            if (own != null && dotted.startsWith(own.name() + ".")) {
              String alias = name + dotted.substring(own.name().length());
              aliases.put(alias, part.renamed(alias));
            }
          });
    }
    return new Members(type, Members.of(type, members).byName(), aliases);
  }

  private static UnaryOperator<Object> ifSet(Method test, MethodHandle getter) {
    UnaryOperator<Object> get = Reflection.function(getter);
    if (test == null) {
      return get;
    }
    UnaryOperator<Object> isSet = Reflection.function(Reflection.handle(test));
    return message -> (Boolean) isSet.apply(message) ? get.apply(message) : null;
  }

  private Method find(String verb, String field, String suffix) {
    return getters.get(verb + squeezed(field) + suffix);
  }

  /** The interface that declares those getters and no others, or null. */
  private static Class<?> faceOf(Class<?> type) {
    Class<?> outer = type.getDeclaringClass();
    Class<?> message = type.getSimpleName().equals("Builder") && outer != null ? outer : type;
    return Arrays.stream(type.getInterfaces())
        .filter(face -> face.getName().equals(message.getName() + "OrBuilder"))
        .findFirst()
        .orElse(null);
  }
}
