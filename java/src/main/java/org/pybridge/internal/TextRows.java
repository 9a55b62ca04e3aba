package org.pybridge.internal;

import java.util.List;

/** A batch's field of text, which lives on the heap and never changes. */
public sealed interface TextRows permits Strings, StringLists {
  /** One for each row, which may be null. The list is unmodifiable. */
  List<?> values();

  /** The first rows. */
  TextRows head(int rows);
}
