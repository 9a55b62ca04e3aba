package org.pybridge.internal.arrow;

import java.util.List;
import java.util.stream.IntStream;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;

/**
 * How one array on the way to a leaf lies in its buffers. The first is its validity bitmap.
 *
 * @param width the bytes of a value, an offset, an index or a view; the size of a fixed-size list
 * @param element null unless it is the innermost
 * @param child a list's items, the one member of a struct that is read, or a dictionary's values
 * @param start what comes before it in a message
 * @param tensor null unless an extension type gives these lists a shape
 */
public record ArrayLayout(
    Kind kind, int width, Element element, ArrayLayout child, Span start, Axes tensor) {
  /** Those from {@code LIST_VIEWS} on are only passed over. */
  public enum Kind {
    NULLS(0),
    BITS(2),
    NUMBERS(2),
    /** Text or binary, as are the next two. */
    BYTES(3),
    FIXED_BYTES(2),
    /** Each message says how many further buffers follow. */
    VIEWS(2),
    LISTS(2),
    FIXED_LISTS(1),
    STRUCT(1),
    SIGNED_INDICES(2),
    UNSIGNED_INDICES(2),
    LIST_VIEWS(3),
    INTERVALS(2),
    SPARSE_UNION(1),
    DENSE_UNION(2),
    RUN_ENDS(0),
    /** A type of a later Arrow. */
    UNKNOWN(0);

    public final int buffers;

    Kind(int buffers) {
      this.buffers = buffers;
    }

    public boolean isList() {
      return this == LISTS || this == FIXED_LISTS || this == LIST_VIEWS;
    }

    public boolean isEncoded() {
      return this == SIGNED_INDICES || this == UNSIGNED_INDICES;
    }
  }

  /**
   * How many of a message's entries belong to some arrays.
   *
   * @param views arrays whose further buffers the message counts
   * @param unions arrays with one more buffer in messages from before Arrow 1.0
   */
  public record Span(int nodes, int buffers, int views, int unions) {
    public static final Span NONE = new Span(0, 0, 0, 0);

    public Span plus(Kind kind) {
      int view = kind == Kind.VIEWS ? 1 : 0;
      int union = kind == Kind.SPARSE_UNION || kind == Kind.DENSE_UNION ? 1 : 0;
      return new Span(nodes + 1, buffers + kind.buffers, views + view, unions + union);
    }
  }

  /**
   * The dimensions of one list.
   *
   * @param stored the sizes, in the order in which the items lie
   * @param order for each axis of the result, the stored one
   */
  public record Axes(List<Integer> stored, List<Integer> order) {
    static Axes inOrder(List<Integer> stored) {
      return new Axes(stored, IntStream.range(0, stored.size()).boxed().toList());
    }

    public boolean isPermuted() {
      return !equals(inOrder(stored));
    }

    int size(int axis) {
      return stored.get(order.get(axis));
    }
  }

  /** For a column that no file has a value of. */
  public static final ArrayLayout NULLS = of(Kind.NULLS, 0, Element.of(Element.Kind.NULL));

  static ArrayLayout of(Kind kind, int width, Element element) {
    return new ArrayLayout(kind, width, element, null, Span.NONE, null);
  }

  ArrayLayout with(ArrayLayout inner, Span before, Axes axes) {
    return new ArrayLayout(kind, width, element, inner, before, axes);
  }

  /** The length that the type gives all its lists, or {@link ColumnType#ANY}. */
  int listSize() {
    boolean fixed = kind == Kind.FIXED_LISTS || kind == Kind.FIXED_BYTES;
    return fixed ? width : tensor == null ? ColumnType.ANY : tensor.stored.get(0);
  }

  public ArrayLayout innermost() {
    return child == null ? this : child.innermost();
  }

  ColumnType type() {
    if (!kind.isList()) {
      return child == null ? ColumnType.of(element) : child.type();
    }
    String shape = "";
    if (tensor != null && kind == Kind.LISTS) {
      shape = " as an array";
    } else if (tensor != null && tensor.stored.size() != 1) {
      shape = " of the shape " + tensor.stored;
      shape += tensor.isPermuted() ? " in the order " + tensor.order : "";
    }
    return child.type().inLists(listSize(), shape);
  }
}
