package org.pybridge.internal.column;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;

/**
 * What a column is, whatever its source. Any column may have nulls, which only its values show.
 *
 * @param sizes for each list that its values are in, the length that its type fixes, or {@link
 *     #ANY}
 * @param shape how the items of those lists are arranged, if the sizes do not say; else ""
 */
public record ColumnType(Element element, List<Integer> sizes, String shape)
    implements Serializable {
  public static final int ANY = -1;

  public static ColumnType of(Element element) {
    return new ColumnType(element, List.of(), "");
  }

  /** The type of lists of these. */
  public ColumnType inLists(int size, String arrangement) {
    List<Integer> deeper = new ArrayList<>(sizes);
    deeper.add(0, size);
    return new ColumnType(element, List.copyOf(deeper), arrangement + shape);
  }

  public boolean isList() {
    return !sizes.isEmpty();
  }

  /** The type of a list's items. */
  public ColumnType items() {
    return new ColumnType(element, List.copyOf(sizes.subList(1, sizes.size())), "");
  }

  public ColumnType withElement(Element other) {
    return new ColumnType(other, sizes, shape);
  }

  /** Whether it has no values: only nulls, or lists of nothing else. */
  public boolean isUntyped() {
    return element.kind() == Element.Kind.NULL;
  }

  /** Returns the type of a column that has both, or null if they disagree. */
  public ColumnType with(ColumnType other) {
    if (other.sizes.size() > sizes.size()) {
      return other.with(this);
    }
    Element both = element.with(other.element);
    boolean alike = sizes.size() == other.sizes.size() && shape.equals(other.shape);
    if (both == null
        || !(alike
            || (other.isUntyped()
                && (other.sizes.isEmpty() || (shape.isEmpty() && other.shape.isEmpty()))))) {
      return null;
    }
    List<Integer> merged = new ArrayList<>(sizes);
    for (int i = 0; i < other.sizes.size(); i++) {
      int one = sizes.get(i);
      int two = other.sizes.get(i);
      if (one != two && one != ANY && two != ANY) {
        return null;
      }
      // Only some writers can say that a size is fixed.
      merged.set(i, Math.min(one, two));
    }
    return new ColumnType(both, List.copyOf(merged), shape);
  }

  @Override
  public String toString() {
    String text = element.toString();
    for (int i = sizes.size() - 1; i >= 0; i--) {
      text = "list<" + text + (sizes.get(i) == ANY ? "" : ", " + sizes.get(i)) + ">";
    }
    return text + shape;
  }
}
