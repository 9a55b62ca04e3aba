package org.pybridge.internal;

import java.util.List;

/** A batch's field of strings, one a row. The list is unmodifiable, and may hold nulls. */
public record Strings(List<String> values) {
  @Override
  public String toString() {
    return values.size() + " strings";
  }
}
