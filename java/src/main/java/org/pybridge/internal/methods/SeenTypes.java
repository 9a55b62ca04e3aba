package org.pybridge.internal.methods;

import java.util.HashMap;
import java.util.Map;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;

/** The types of columns that no schema describes, as their chunks show them. */
final class SeenTypes {
  /** A reader may note a type only in the first chunk that has it. */
  private final Map<String, Element> noted = new HashMap<>();

  void note(Chunk chunk) {
    chunk.types.forEach(own -> noted.put(own.column(), own.type()));
  }

  /** Null if no chunk has noted it. */
  Element noted(String column) {
    return noted.get(column);
  }

  /** A column with no note and no value is untyped, as its dtype may be a guess. */
  ColumnType of(String name, Column column) {
    Element own = noted.get(name);
    if (own != null && own.kind() == Element.Kind.BINARY && isBytes(column)) {
      return ColumnType.of(own);
    } else if (column instanceof Column.Lists lists) {
      return of(name, lists.items()).inLists(Math.toIntExact(lists.length()), "");
    } else if (column instanceof Column.Textual) {
      return ColumnType.of(Element.TEXT);
    } else if (own != null && (own.isDecimal() || !own.unit().isEmpty())) {
      return ColumnType.of(own);
    }
    Column.Numbers numbers = (Column.Numbers) column;
    boolean blank = column.nulls() != null && column.nulls().nextClearBit(0) >= column.size();
    boolean guessed =
        own == null && numbers.dtype() == Element.Kind.NULL.dtype && (blank || column.size() == 0);
    return ColumnType.of(guessed ? Element.of(Element.Kind.NULL) : Element.of(numbers.dtype()));
  }

  private static boolean isBytes(Column column) {
    return column instanceof Column.Lists lists && lists.items() instanceof Column.Numbers;
  }
}
