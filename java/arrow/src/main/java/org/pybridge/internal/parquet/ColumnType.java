package org.pybridge.internal.parquet;

import java.util.ArrayList;
import java.util.List;
import org.pybridge.internal.parquet.ValueType.Kind;

/**
 * What a column is, in one file or in all.
 *
 * @param sizes for each list that its values are in, the length that its type fixes, or -1
 */
record ColumnType(ValueType values, List<Integer> sizes) {
  static final ColumnType NULL = of(Kind.NULL);

  static ColumnType of(Kind kind) {
    return new ColumnType(ValueType.of(kind), List.of());
  }

  static ColumnType of(Leaf leaf) {
    return new ColumnType(leaf.type(), leaf.sizes());
  }

  /** Returns the type of a column that has both, or null if they disagree. */
  ColumnType with(ColumnType other) {
    if (equals(NULL) || other.equals(NULL)) {
      return equals(NULL) ? other : this;
    }
    boolean untyped = values.kind() == Kind.NULL || other.values.kind() == Kind.NULL;
    if (sizes.size() != other.sizes.size()
        || !(untyped || values.label().equals(other.values.label()))) {
      return null;
    }
    List<Integer> both = new ArrayList<>();
    for (int i = 0; i < sizes.size(); i++) {
      int one = sizes.get(i);
      int two = other.sizes.get(i);
      if (one != two && one >= 0 && two >= 0) {
        return null;
      }
      // Only some writers can say that a size is fixed.
      both.add(Math.min(one, two));
    }
    return new ColumnType(values.kind() == Kind.NULL ? other.values : values, both);
  }

  @Override
  public String toString() {
    String text = values.label();
    for (int i = sizes.size() - 1; i >= 0; i--) {
      text = "list<" + text + (sizes.get(i) < 0 ? "" : ", " + sizes.get(i)) + ">";
    }
    return text;
  }
}
