package org.pybridge.internal.methods;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Dictionary;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Utf8;

/** Reads text as a string, an enum's constant or a UUID. A dictionary's entry is made once. */
final class TextCell extends ColumnCell {
  private final Class<?> type;
  private final Map<String, Object> constants = new LinkedHashMap<>();

  /** The bound column's values, once one is needed, unless it has a dictionary. */
  private List<String> strings;

  /** The last dictionary, and the values that have been made of its entries. */
  private Dictionary dictionary;

  private Object[] entries;

  TextCell(Target target, Class<?> type) {
    super(target);
    this.type = type;
    for (Object constant : type.isEnum() ? type.getEnumConstants() : new Object[0]) {
      constants.put(((Enum<?>) constant).name(), constant);
    }
  }

  static boolean makes(Class<?> type) {
    return type == String.class
        || type == CharSequence.class
        || type == UUID.class
        || type.isEnum();
  }

  @Override
  boolean accept(Element element) {
    return element.kind() == Element.Kind.TEXT;
  }

  @Override
  void bind(Function<ColumnCell, Column> columns) {
    super.bind(columns);
    strings = null;
    if (column instanceof Column.Coded coded && coded.dictionary() != dictionary) {
      dictionary = coded.dictionary();
      entries = new Object[Math.toIntExact(dictionary.entries().size())];
    }
  }

  @Override
  Object value(long index) {
    if (column instanceof Column.Coded coded) {
      int code = coded.code(index);
      if (entries[code] == null) {
        entries[code] = parse(Utf8.string(coded, index));
      }
      return entries[code];
    } else if (column instanceof Column.Text text) {
      strings = strings == null ? Utf8.strings(text, 0, text.size()) : strings;
      return parse(strings.get((int) index));
    }
    throw otherType();
  }

  private Object parse(String text) {
    if (type == UUID.class) {
      return uuid(text);
    } else if (type == String.class || type == CharSequence.class) {
      return text;
    } else if (!constants.containsKey(text)) {
      throw refusal(
          "\"%s\", which is no constant of %s,".formatted(text, type.getSimpleName()),
          "Those are: %s. Add it, or use String.".formatted(Selection.list(constants.keySet())));
    }
    return constants.get(text);
  }

  private UUID uuid(String text) {
    try {
      return UUID.fromString(text);
    } catch (IllegalArgumentException e) {
      throw refusal("\"%s\", which is no UUID,".formatted(text), "Use String in its place.");
    }
  }
}
