package org.pybridge.internal.wire;

import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;
import org.pybridge.DType;

/** The names and types of a batch's tensors. A ragged field has two: its values, then offsets. */
public record Layout(List<Part> parts) {
  /** Python maps these by name. */
  public enum Role {
    TENSOR,
    VALUES,
    OFFSETS,
    STRINGS,
    STRING_LISTS,
    /** The last part, if there is a {@link Pack}. It is no field. */
    PACK;

    boolean isText() {
      return this == STRINGS || this == STRING_LISTS;
    }
  }

  public record Part(String name, Role role, DType dtype, int dimensions) {}

  /** Returns {@code [[name, role, dtype, dimensions], ...]} in ASCII. */
  public String toJson() {
    StringJoiner json = new StringJoiner(",", "[", "]");
    for (Part part : parts) {
      StringBuilder one = new StringBuilder("[\"");
      for (char unit : part.name().toCharArray()) {
        one.append("\\u").append(HexFormat.of().toHexDigits(unit));
      }
      one.append("\",\"").append(part.role()).append("\",\"").append(part.dtype());
      json.add(one.append("\",").append(part.dimensions()).append(']'));
    }
    return json.toString();
  }
}
