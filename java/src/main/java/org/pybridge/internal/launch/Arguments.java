package org.pybridge.internal.launch;

import static java.util.stream.Collectors.joining;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Stream;

/**
 * Python's {@code args}. Its values come as null, {@code Boolean}, {@code Long}, {@code
 * BigInteger}, {@code Double}, {@code BigDecimal}, {@code String}, {@code Path} and the types
 * below. Any other is an object of the user's.
 *
 * @param folder the working folder in which they were given
 * @param hidden the strings that stand for environment variables, and so are never shown
 */
@SuppressWarnings("serial")
public record Arguments(List<Object> values, String folder, List<String> hidden) {
  static final Arguments NONE = new Arguments(List.of(), "", List.of());

  /** A Python list, tuple, set or array. */
  public static final class Items extends ArrayList<Object> {}

  /** A Python mapping. */
  public static final class Entries extends LinkedHashMap<Object, Object> {}

  /** Python's {@code bytes}, in hexadecimal. */
  public record Binary(String hex) {}

  /** Whether they have only parts that each construction gets afresh, or that never change. */
  boolean arePlain() {
    return values.stream().allMatch(Arguments::isPlain);
  }

  private static boolean isPlain(Object value) {
    if (value instanceof Entries entries) {
      return Stream.concat(entries.keySet().stream(), entries.values().stream())
          .allMatch(Arguments::isPlain);
    }
    return value instanceof Items items
        ? items.stream().allMatch(Arguments::isPlain)
        : value == null
            || Stream.of(Number.class, Boolean.class, String.class, Path.class, Binary.class)
                .anyMatch(type -> type.isInstance(value));
  }

  /** The same, with the values after the first so many in one list, for a method's varargs. */
  Arguments gatheredAfter(int fixed) {
    Items rest = new Items();
    rest.addAll(values.subList(Math.min(fixed, values.size()), values.size()));
    List<Object> gathered = new ArrayList<>(values.subList(0, values.size() - rest.size()));
    gathered.add(rest);
    return new Arguments(gathered, folder, hidden);
  }

  /** The values' types as Python knows them. It shows no value, which may be a secret. */
  @Override
  public String toString() {
    return values.stream().map(Arguments::describe).collect(joining(", ", "(", ")"));
  }

  static String describe(Object value) {
    if (value instanceof Long whole) {
      return whole == whole.intValue() ? "int" : "int beyond 32 bits";
    } else if (value instanceof Items items) {
      return items.stream()
          .map(Arguments::describe)
          .distinct()
          .collect(joining(" | ", "list[", "]"));
    }
    return switch (value == null ? "null" : value.getClass().getSimpleName()) {
      case "null" -> "None";
      case "Boolean" -> "bool";
      case "BigInteger" -> "int beyond 64 bits";
      case "Double" -> "float";
      case "String" -> "str";
      case "Entries" -> "dict";
      case "Binary" -> "bytes";
      default -> value instanceof Path ? "Path" : value.getClass().getTypeName();
    };
  }
}
