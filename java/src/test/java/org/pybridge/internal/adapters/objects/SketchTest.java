package org.pybridge.internal.adapters.objects;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.pybridge.internal.column.Selection;

class SketchTest {
  @Test
  void everyByteOfAShortArrayCounts() {
    Sketch sketch = new Sketch(List.of(), false, Selection.ALL);
    for (int length = 1; length <= 64; length++) {
      Set<Long> seen = new HashSet<>(Set.of(sketch.hashOf(new byte[length])));
      for (int at = 0; at < length; at++) {
        byte[] bytes = new byte[length];
        bytes[at] = Byte.MIN_VALUE;
        assertTrue(seen.add(sketch.hashOf(bytes)), "byte " + at + " of " + length);
      }
    }
  }
}
