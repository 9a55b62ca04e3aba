package org.pybridge.internal.pipeline;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Workspace;

@SuppressWarnings("try")
final class WindowSizesTest {
  /** Saved states count the batches of windows of this size. */
  @Test
  void textCountsAsUtf16() throws Exception {
    Workspace space = new Workspace();
    String text = "plain words, größer, 日本語 and 😀";
    try (Chunk chunk = new Chunk(row -> "row " + row)) {
      Column column = Column.Text.of(Collections.nCopies(1024, text), chunk, space);
      chunk.add(Field.of("text"), List.of(column));
      try (Table table = Shaper.shape(chunk, 0, 1024, space);
          Window window = new Window(table, 1024, space)) {
        WindowSizes sizes = new WindowSizes(0, 0, Long.MAX_VALUE);
        sizes.admit(table, 0, 1024, window.rowBytes());
        assertEquals((128 << 20) / (25 + 2 * text.length()), sizes.span());
      }
    }
  }
}
