package org.pybridge.internal.methods;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.pybridge.internal.adapters.values.ClassMembers;
import org.pybridge.internal.adapters.values.Reflection;
import org.pybridge.internal.adapters.values.ValueType;

/**
 * How to make a record, a case class, a data class or a bean from cells.
 *
 * <p>One method handle reads all the members and constructs the object. The JIT compiles a handle
 * that is called often as a unit, with no boxing, so each lasts as long as its class.
 *
 * @param members the declared type of each, by name
 * @param maker takes a cell for each member, and an index
 */
record RowClass(Map<String, Type> members, MethodHandle maker) {
  private static final MethodType MAKER = methodType(Object.class, Cell[].class, long.class);

  private static final ClassValue<RowClass> KNOWN = Reflection.perClass(RowClass::find);

  /** Null if the class is no such thing, or has no members. */
  static RowClass of(Class<?> type) {
    return KNOWN.get(type);
  }

  private static RowClass find(Class<?> type) {
    if (Modifier.isAbstract(type.getModifiers()) || Reflection.isPlatform(type)) {
      return null;
    } else if (type.isRecord()) {
      List<RecordComponent> parts = List.of(type.getRecordComponents());
      Object[] types = parts.stream().map(RecordComponent::getType).toArray();
      List<String> names = parts.stream().map(RecordComponent::getName).toList();
      List<Type> declared = parts.stream().map(RecordComponent::getGenericType).toList();
      return Stream.of(type.getDeclaredConstructors())
          .filter(any -> !parts.isEmpty() && Arrays.equals(any.getParameterTypes(), types))
          .findAny()
          .map(canonical -> constructed(canonical, names, declared))
          .orElse(null);
    }
    ValueType value = ValueType.declared(type);
    List<String> names =
        value.members() == null ? List.of() : List.copyOf(value.members().get().byName().keySet());
    Constructor<?> empty = null;
    for (Constructor<?> constructor : type.getDeclaredConstructors()) {
      List<String> own = parameterNames(constructor, names);
      if (constructor.getParameterCount() == 0) {
        empty = constructor;
      } else if (own != null) {
        return constructed(constructor, own, List.of(constructor.getGenericParameterTypes()));
      }
    }
    return empty == null ? null : bean(empty, names);
  }

  /** The member that each parameter sets, if the constructor is known to set all; else null. */
  private static List<String> parameterNames(Constructor<?> constructor, List<String> members) {
    List<String> names = Stream.of(constructor.getParameters()).map(Parameter::getName).toList();
    Class<?> type = constructor.getDeclaringClass();
    if (names.size() != members.size() || constructor.isSynthetic()) {
      return null;
    } else if (Set.copyOf(names).containsAll(members)) {
      return names;
    }
    // Kotlin's parameters have no names, but a data class's are in the order of its members.
    List<Method> methods = List.of(type.getDeclaredMethods());
    boolean copies =
        methods.stream().anyMatch(method -> method.getName().matches("copy\\$(.*\\$)?default"))
            && methods.stream()
                .filter(method -> method.getName().matches("copy(\\$.*)?"))
                .anyMatch(
                    copy ->
                        Arrays.equals(copy.getParameterTypes(), constructor.getParameterTypes()));
    return copies ? members : null;
  }

  private static RowClass constructed(
      Constructor<?> constructor, List<String> names, List<Type> types) {
    Map<String, Type> members = new LinkedHashMap<>();
    MethodHandle maker = Reflection.handle(constructor);
    // Parameter by parameter, so that the handle never needs many more than the constructor has.
    maker = MethodHandles.dropArguments(maker, names.size(), MAKER.parameterList());
    for (int i = names.size() - 1; i >= 0; i--) {
      maker = MethodHandles.foldArguments(maker, i, reader(i, maker.type().parameterType(i)));
    }
    for (int i = 0; i < names.size(); i++) {
      members.put(names.get(i), types.get(i));
    }
    return new RowClass(members, maker.asType(MAKER));
  }

  /** A bean's members are those that can be set: by a setter, or else as a field. */
  private static RowClass bean(Constructor<?> constructor, List<String> properties) {
    Class<?> type = constructor.getDeclaringClass();
    Map<String, Type> members = new LinkedHashMap<>();
    List<MethodHandle> setters = new ArrayList<>();
    Map<String, Field> fields = new HashMap<>();
    ClassMembers.fieldsOf(type).forEach(field -> fields.put(field.getName(), field));
    for (String name : properties) {
      Field field = fields.get(name);
      Method setter = setterOf(type, name, field, properties);
      if (setter != null) {
        members.put(name, setter.getGenericParameterTypes()[0]);
        setters.add(fed(Reflection.handle(setter), setters.size()));
      } else if (field != null && !Modifier.isFinal(field.getModifiers())) {
        members.put(name, field.getGenericType());
        setters.add(fed(Reflection.setter(field), setters.size()));
      }
    }
    if (setters.isEmpty()) {
      return null;
    }
    MethodHandle maker = MethodHandles.identity(Object.class);
    maker = MethodHandles.dropArguments(maker, 1, MAKER.parameterList());
    maker = MethodHandles.foldArguments(maker, Reflection.inTurn(setters));
    MethodHandle empty = Reflection.handle(constructor);
    return new RowClass(
        members, MethodHandles.foldArguments(maker, empty.asType(methodType(Object.class))));
  }

  /** Returns a handle that takes the bean, the cells and an index, and sets one member. */
  private static MethodHandle fed(MethodHandle setter, int member) {
    Class<?> type = setter.type().parameterType(1);
    return MethodHandles.collectArguments(
        setter.asType(methodType(void.class, Object.class, type)), 1, reader(member, type));
  }

  /** Returns a handle that takes the cells and an index, and gives one member's value. */
  private static MethodHandle reader(int member, Class<?> type) {
    MethodHandle get =
        type.isPrimitive() && NumberCell.makes(type)
            ? Reflection.own(NumberCell.class, type + "At", long.class)
            : Reflection.own(Cell.class, "get", long.class);
    MethodHandle cell =
        MethodHandles.insertArguments(MethodHandles.arrayElementGetter(Cell[].class), 1, member);
    return MethodHandles.filterArguments(
        get.asType(methodType(type, Cell.class, long.class)), 0, cell);
  }

  /**
   * Of several, the one in the member's own case wins, and then that for the field's type. One in
   * another property's case is that property's alone.
   */
  private static Method setterOf(Class<?> type, String name, Field field, List<String> properties) {
    return Stream.of(type.getMethods())
        .filter(method -> method.getName().equalsIgnoreCase("set" + name))
        .filter(method -> method.getParameterCount() == 1 && !method.isBridge())
        .filter(method -> !Modifier.isStatic(method.getModifiers()))
        .filter(
            method ->
                sets(method, name) || properties.stream().noneMatch(other -> sets(method, other)))
        .min(
            Comparator.comparing((Method method) -> !sets(method, name))
                .thenComparing(
                    method -> field == null || method.getParameterTypes()[0] != field.getType())
                .thenComparing(Method::toString))
        .orElse(null);
  }

  /** Whether a setter has a property's name, in the same case but for the first letter. */
  private static boolean sets(Method setter, String property) {
    return setter.getName().equalsIgnoreCase("set" + property)
        && setter.getName().endsWith(property.substring(1));
  }
}
