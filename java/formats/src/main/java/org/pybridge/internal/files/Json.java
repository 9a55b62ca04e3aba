package org.pybridge.internal.files;

import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Parses the JSON in files' metadata. Parquet's jars have no parser. */
public final class Json {
  private static final int DEEPEST = 200;

  private final String text;
  private int at;

  private Json(String text) {
    this.text = text;
  }

  /**
   * Returns maps, lists, strings and {@code Integer}s. Any other scalar, such as {@code null}, is
   * the string that spells it. Text that is not JSON gives null.
   */
  public static Object parse(String text) {
    try {
      Json json = new Json(text);
      Object value = json.value(0);
      return text.substring(json.at).isBlank() ? value : null;
    } catch (IllegalArgumentException | IndexOutOfBoundsException malformed) {
      return null;
    }
  }

  /** Returns null unless the value is an object with that member. */
  public static Object member(Object value, String name) {
    return value instanceof Map<?, ?> members ? members.get(name) : null;
  }

  private Object value(int depth) {
    require(depth < DEEPEST);
    if (takes('"')) {
      return string();
    } else if (takes('[')) {
      List<Object> items = new ArrayList<>();
      while (!takes(']')) {
        require(items.isEmpty() || takes(','));
        items.add(value(depth + 1));
      }
      return items;
    } else if (takes('{')) {
      Map<String, Object> members = new LinkedHashMap<>();
      while (!takes('}')) {
        require((members.isEmpty() || takes(',')) && takes('"'));
        String name = string();
        require(takes(':'));
        members.put(name, value(depth + 1));
      }
      return members;
    }
    int start = at;
    while (at < text.length() && ",]} \t\r\n".indexOf(text.charAt(at)) < 0) {
      at++;
    }
    require(at > start);
    try {
      return Integer.valueOf(text.substring(start, at));
    } catch (NumberFormatException other) {
      return text.substring(start, at);
    }
  }

  private String string() {
    StringBuilder string = new StringBuilder();
    for (char next = text.charAt(at++); next != '"'; next = text.charAt(at++)) {
      if (next != '\\') {
        string.append(next);
      } else if (text.charAt(at++) == 'u') {
        string.append((char) HexFormat.fromHexDigits(text, at, at + 4));
        at += 4;
      } else {
        string.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(at - 1))));
      }
    }
    return string.toString();
  }

  private boolean takes(char wanted) {
    while (Character.isWhitespace(text.charAt(at))) {
      at++;
    }
    boolean there = text.charAt(at) == wanted;
    at += there ? 1 : 0;
    return there;
  }

  private static void require(boolean sound) {
    if (!sound) {
      throw new IllegalArgumentException();
    }
  }
}
