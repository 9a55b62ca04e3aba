package org.pybridge.internal;

import java.util.List;

/** A batch's field of strings, one a row. */
public record Strings(List<String> values) implements TextRows {
  @Override
  public Strings head(int rows) {
    return new Strings(values.subList(0, rows));
  }

  @Override
  public String toString() {
    return values.size() + " strings";
  }
}
