package org.pybridge.internal.column;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.pybridge.DType;

/**
 * How one field of a batch is made from columns: Python's {@code Field}, which has checked it.
 *
 * @param stacked whether the columns are scalars to stack as {@code [rows, k]}; else there is one
 * @param dtype null for the columns' own. With {@code ids} it says only how a source reads them
 * @param fill for a null: a {@code Long}, {@code Double} or {@code String}, or null for none
 * @param shape null unless a list is made dense
 * @param pad for a short row: a {@code Long} or {@code Double}, or null for none
 * @param ids null unless the values become ids, as {@code fill} and {@code pad} then are
 */
public record Field(
    String name,
    List<String> columns,
    boolean stacked,
    DType dtype,
    Object fill,
    List<Long> shape,
    Number pad,
    Cut cut,
    Ids ids)
    implements Serializable {

  /** Which end a list loses if it is longer than the shape. */
  public enum Cut {
    NONE,
    RIGHT,
    LEFT
  }

  /**
   * How text or integers become ids.
   *
   * @param hash for each column, the number of ids that it hashes to, or 0 for no hash
   * @param vocab null for none
   * @param dtype of the ids, which it holds exactly
   */
  public record Ids(List<Long> hash, Vocabulary vocab, DType dtype) implements Serializable {
    public Ids {
      hash = List.copyOf(hash);
    }

    /** Throws, with no place, unless values of this kind can become ids. */
    public void check(Element element) {
      DType own = element.dtype();
      boolean text = element.kind() == Element.Kind.TEXT;
      if (element.kind() == Element.Kind.NULL) {
        return;
      } else if (!text && (own == null || own == DType.BOOL || Casts.isFloat(own))) {
        throw new DataException(
            "%s values, where %s needs text or integers,"
                .formatted(element, vocab == null ? "hash" : "vocab"),
            "Cast the column to a string or a bigint, in the data or with map().");
      } else if (vocab != null && vocab.isText() != text) {
        throw new DataException(
            text ? "text, where its vocab has integers," : "integers, where its vocab has text,",
            "Give the Field a vocab of " + (text ? "str." : "int."));
      }
    }
  }

  public Field {
    columns = List.copyOf(columns);
    shape = shape == null ? null : List.copyOf(shape);
  }

  /** The field that is a column as it comes. */
  public static Field of(String column) {
    return of(column, column, null, null);
  }

  /** One that only reads a column, with a dtype and a fill that may each be null. */
  public static Field of(String name, String column, DType dtype, Object fill) {
    return new Field(name, List.of(column), false, dtype, fill, null, null, Cut.NONE, null);
  }

  /** The same, with another dtype. */
  public Field as(DType other) {
    return new Field(name, columns, stacked, other, fill, shape, pad, cut, ids);
  }

  /** The fields that each read one column of a stack as the stack would. */
  public List<Field> parts() {
    List<Field> parts = new ArrayList<>();
    for (int i = 0; i < columns.size(); i++) {
      List<String> one = List.of(columns.get(i));
      Ids own = ids == null ? null : new Ids(List.of(ids.hash.get(i)), ids.vocab, ids.dtype);
      parts.add(new Field(name + "[" + i + "]", one, true, dtype, fill, shape, pad, cut, own));
    }
    return parts;
  }

  /** Whether what lies beyond the shape in a list is dropped, so that a source need not read it. */
  public boolean truncate() {
    return cut == Cut.RIGHT;
  }

  /** Whether a column that has shown no type is text, going by these options. */
  public boolean impliesText() {
    return fill instanceof String || ids != null;
  }

  /** Whether it asks for integers or booleans. */
  public boolean isWhole() {
    return dtype != null && !Casts.isFloat(dtype);
  }

  /** Throws if it makes ids, and cannot from a column's type. {@code place} is where that is. */
  public void checkIds(int column, Element type, String place) {
    try {
      if (ids != null) {
        ids.check(type);
      }
    } catch (DataException bad) {
      throw bad.in(title(column), place);
    }
  }

  /** Names the field in an error, with one of its columns where that says more. */
  public String title(int column) {
    String source = columns.get(column);
    String title = "The field \"" + name + "\"";
    return source.equals(name) ? title : title + " (column \"" + source + "\")";
  }
}
