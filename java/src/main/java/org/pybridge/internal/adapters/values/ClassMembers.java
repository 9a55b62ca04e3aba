package org.pybridge.internal.adapters.values;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.pybridge.internal.adapters.values.Members.Member;

/** Finds the members of a record, a Scala case class, a Kotlin data class or a bean. */
public final class ClassMembers {
  // Kotlin appends a hash after a hyphen where the type is a value class.
  private static final Pattern COMPONENT = Pattern.compile("component(\\d+)(-[^$]*)?(\\$.*)?");
  private static final Pattern GETTER = Pattern.compile("(get|is)([^\\p{Ll}$-][^$-]*)(-.*)?");

  private ClassMembers() {}

  /** There are none if the class is no such thing. */
  public static List<Member> of(Class<?> type) {
    String name = type.getName();
    if (Reflection.isPlatform(type) && !name.matches("scala\\.Tuple.*|kotlin\\.(Pair|Triple)")) {
      return List.of();
    } else if (type.isRecord()) {
      return Arrays.stream(type.getRecordComponents())
          .map(component -> member(component.getName(), component.getAccessor()))
          .toList();
    }
    List<Member> found = Scala.isProduct(type) ? ofCaseClass(type) : ofDataClass(type);
    return found.isEmpty() ? ofBean(type) : found;
  }

  /** Whether a field holds that member, as {@code userId} or {@code _userId} holds user_id. */
  public static boolean hasField(Class<?> type, String member) {
    String name = squeezed(member);
    return Reflection.isPlatform(type) // A tuple.
        || fieldsOf(type).stream().anyMatch(field -> squeezed(field.getName()).equals(name));
  }

  static String squeezed(String name) {
    return name.replace("_", "").toLowerCase(Locale.ROOT);
  }

  /** The primary constructor's parameters, each of which has an accessor of its name. */
  private static List<Member> ofCaseClass(Class<?> type) {
    if (type.getName().endsWith("$sp")) {
      return ofCaseClass(type.getSuperclass()); // A subclass that is specialized for primitives.
    }
    Map<String, Method> accessors = new HashMap<>();
    for (Method method : type.getMethods()) {
      if (isGetter(method)) {
        accessors.put(method.getName().replaceFirst("\\$access\\$\\d+$", ""), method);
      }
    }
    List<String> most = List.of();
    for (Constructor<?> constructor : type.getDeclaredConstructors()) {
      List<String> names =
          Arrays.stream(constructor.getParameters())
              .map(Parameter::getName)
              .filter(accessors::containsKey)
              .toList();
      most = names.size() > most.size() ? names : most;
    }
    if (most.isEmpty() && type.getSuperclass() != null && Scala.isProduct(type.getSuperclass())) {
      return ofCaseClass(type.getSuperclass());
    }
    return most.stream().map(name -> member(name, accessors.get(name))).toList();
  }

  /** The first fields, one for each {@code componentN()}. */
  private static List<Member> ofDataClass(Class<?> type) {
    Map<Integer, Method> components = new TreeMap<>();
    boolean copies = false;
    for (Method method : type.getDeclaredMethods()) {
      Matcher component = COMPONENT.matcher(method.getName());
      copies |= method.getName().matches("copy(-.*)?\\$(.*\\$)?default");
      if (isGetter(method) && component.matches()) {
        components.put(Integer.valueOf(component.group(1)), method);
      }
    }
    List<Field> fields =
        fieldsOf(type).stream().filter(f -> f.getDeclaringClass() == type).toList();
    List<Member> members = new ArrayList<>();
    if (copies && components.size() <= fields.size()) {
      for (Method component : components.values()) {
        members.add(member(fields.get(members.size()).getName(), component));
      }
    }
    return members;
  }

  /** Public getters and fields: in the order of the class's fields, and the rest by name. */
  private static List<Member> ofBean(Class<?> type) {
    List<Field> fields = fieldsOf(type);
    Map<String, Integer> places = new HashMap<>();
    fields.forEach(field -> places.putIfAbsent(field.getName(), places.size()));
    Map<String, Member> members = new TreeMap<>();
    Method[] methods = type.getMethods();
    // Of getX() and isX(), or of a method and its bridge, the same one must win in every run.
    Arrays.sort(methods, Comparator.comparing(Method::isBridge).thenComparing(Method::toString));
    for (Method method : methods) {
      String name = property(method, places);
      if (name != null) {
        members.computeIfAbsent(name, key -> member(key, method));
      }
    }
    boolean plain = members.isEmpty() && !Modifier.isPublic(type.getModifiers());
    for (Field field : fields) {
      int modifiers = field.getModifiers();
      if (Modifier.isPublic(modifiers) || (plain && !Modifier.isPrivate(modifiers))) {
        Supplier<ValueType> own = () -> ValueType.declared(field.getGenericType());
        members.computeIfAbsent(
            field.getName(), key -> Member.of(key, own, Reflection.getter(field)));
      }
    }
    return members.values().stream()
        .sorted(Comparator.comparing(member -> places.getOrDefault(member.name(), places.size())))
        .toList();
  }

  /** The name of the property that a method gets, or null. */
  private static String property(Method method, Map<String, Integer> fields) {
    Matcher getter = GETTER.matcher(method.getName());
    Class<?> result = method.getReturnType();
    if (!getter.matches()
        || Modifier.isStatic(method.getModifiers())
        || method.getParameterCount() > 0
        || result == void.class
        || result.getName().equals("groovy.lang.MetaClass")
        || Reflection.isPlatform(method.getDeclaringClass())
        || (getter.group(1).equals("is") && result != boolean.class && result != Boolean.class)) {
      return null;
    }
    String rest = getter.group(2);
    String lowered = Character.toLowerCase(rest.charAt(0)) + rest.substring(1);
    boolean acronym = rest.length() > 1 && Character.isUpperCase(rest.charAt(1));
    return acronym && !fields.containsKey(lowered) ? rest : lowered;
  }

  /** The instance fields that were written in the source, a superclass's first. */
  public static List<Field> fieldsOf(Class<?> type) {
    Class<?> parent = type.getSuperclass();
    boolean inherits = parent != null && !Reflection.isPlatform(parent);
    List<Field> fields = inherits ? fieldsOf(parent) : new ArrayList<>();
    for (Field field : type.getDeclaredFields()) {
      if (!field.isSynthetic() && !Modifier.isStatic(field.getModifiers())) {
        fields.add(field);
      }
    }
    return fields;
  }

  private static boolean isGetter(Method method) {
    return method.getParameterCount() == 0
        && !method.isBridge()
        && !Modifier.isStatic(method.getModifiers());
  }

  private static Member member(String name, Method getter) {
    if (getter.getName().contains("-")) {
      // What the JVM sees is not the value: a UInt's bits look like a negative int.
      return new Member(name, () -> ValueType.unfit("Kotlin value class"), record -> null, null);
    }
    Supplier<ValueType> type = () -> ValueType.declared(getter.getGenericReturnType());
    return Member.of(name, type, Reflection.handle(getter));
  }
}
