package org.pybridge.internal.ipcwriter;

import java.io.Serializable;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;

/**
 * The type of a column in the files. Its text is part of the manifest's format.
 *
 * @param dtype null for text and lists
 * @param items null unless it is a list
 * @param length a fixed list's
 */
public record ArrowType(Kind kind, DType dtype, ArrowType items, int length)
    implements Serializable {
  public static final ArrowType TEXT = new ArrowType(Kind.TEXT, null, null, 0);

  public enum Kind {
    NUMBER,
    DATE,
    INSTANT,
    LOCAL_TIME,
    TEXT,
    LIST,
    FIXED_LIST
  }

  public static ArrowType number(DType dtype) {
    return new ArrowType(Kind.NUMBER, dtype, null, 0);
  }

  public static ArrowType time(Kind kind, DType dtype) {
    return new ArrowType(kind, dtype, null, 0);
  }

  public static ArrowType list(ArrowType items) {
    return new ArrowType(Kind.LIST, null, items, 0);
  }

  public static ArrowType fixedList(ArrowType items, int length) {
    return new ArrowType(Kind.FIXED_LIST, null, items, length);
  }

  /** The bytes that each value takes at least, before booleans are packed. */
  public long fixedBytes() {
    return switch (kind) {
      case TEXT, LIST -> Long.BYTES;
      case FIXED_LIST -> length * items.fixedBytes();
      default -> Casts.width(dtype);
    };
  }

  @Override
  public String toString() {
    return switch (kind) {
      case NUMBER -> Casts.name(dtype);
      case DATE -> "date";
      case INSTANT -> "timestamp";
      case LOCAL_TIME -> "timestamp_ntz";
      case TEXT -> "string";
      case LIST -> "list<" + items + ">";
      case FIXED_LIST -> "list<" + items + ", " + length + ">";
    };
  }
}
