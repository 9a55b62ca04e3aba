package org.pybridge;

import java.util.List;
import java.util.StringJoiner;

/** The names and types of a batch's tensors. A ragged field has two: its values, then offsets. */
record Layout(List<Part> parts) {
  /** Python maps these by name. */
  enum Role {
    TENSOR,
    VALUES,
    OFFSETS,
    STRINGS
  }

  record Part(String name, Role role, DType dtype, int dimensions) {}

  /** Returns {@code [[name, role, dtype, dimensions], ...]} in ASCII. */
  String toJson() {
    StringJoiner json = new StringJoiner(",", "[", "]");
    for (Part part : parts) {
      StringBuilder name = new StringBuilder();
      for (int i = 0; i < part.name().length(); i++) {
        name.append("\\u").append(java.util.HexFormat.of().toHexDigits(part.name().charAt(i)));
      }
      json.add(
          "[\""
              + name
              + "\",\""
              + part.role()
              + "\",\""
              + part.dtype()
              + "\","
              + part.dimensions()
              + "]");
    }
    return json.toString();
  }
}
