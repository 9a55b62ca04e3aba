package org.pybridge.internal.adapters.objects;

import java.util.List;

/** Takes one value of each example, and copies it into the columns that it stands for. */
interface Sink {
  /** Called once for each row, in order. The value may be null, or an option. */
  void put(long row, Object value);

  /** Learns what a declaration says of the values from this row on. */
  void declare(ValueType type, long row);

  /** Where no fields were named, adds the columns that were found, in their order. */
  void addLeaves(List<Leaf> leaves);
}
