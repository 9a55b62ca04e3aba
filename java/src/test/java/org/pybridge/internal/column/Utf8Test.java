package org.pybridge.internal.column;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.pybridge.NoLeaks;

@ExtendWith(NoLeaks.class)
final class Utf8Test {
  private static final byte[] EDGES =
      HexFormat.of().parseHex("00417f808f909fa0bfc0c1c2dfe0e1edeeeff0f1f4f5f8ff");

  private final Random random = new Random(1);

  @Test
  void anyStringComesBackWithItsLength() {
    int[] points = {0, 'a', 0x7f, 0x80, 0x7ff, 0x800, 0xd800, 0xdfff, 0xfffd, 0x10000, 0x10ffff};
    List<String> strings = new ArrayList<>();
    for (int i = 0; i < 2000; i++) {
      int[] own = random.ints(random.nextInt(12), 0, points.length).map(k -> points[k]).toArray();
      strings.add("abcdefghi".substring(i % 10) + new String(own, 0, own.length));
    }
    try (ColumnBuilder builder = new ColumnBuilder(new Workspace()).holdText()) {
      strings.forEach(builder::add);
      Column.Text text = (Column.Text) builder.view();
      assertEquals(strings, Utf8.strings(text, 0, text.size()));
      for (int i = 0; i < strings.size(); i++) {
        assertEquals(strings.get(i).length(), Utf8.chars(text.at(i), text.utf8().lengthOf(i)));
      }
    }
  }

  @Test
  void bytesAreRefusedJustWhereJavaRefusesThem() {
    try (ColumnBuilder builder = new ColumnBuilder(new Workspace()).holdText()) {

      for (int i = 0; i < 30_000; i++) {
        byte[] bytes = new byte[1 + random.nextInt(4)];
        for (int k = 0; k < bytes.length; k++) {
          bytes[k] = EDGES[k == 0 ? random.nextInt(EDGES.length) : 2 + random.nextInt(8)];
        }
        builder.clear();
        builder.add("the row before");
        builder.addBytes(bytes, 0, bytes.length);
        assertEquals(decodes(bytes) ? -1 : 1, badRow(builder), HexFormat.of().formatHex(bytes));
      }
    }
  }

  @Test
  void aCharacterMayNotSpanTwoValues() {
    ColumnType type = ColumnType.of(Element.TEXT).inLists(ColumnType.ANY, "");
    try (ColumnBuilder lists = ColumnBuilder.of(type, new Workspace())) {

      lists.addNulls(2);
      lists.startList();
      lists.items().addBytes("é".getBytes(UTF_8), 0, 1);
      lists.items().addBytes("é".getBytes(UTF_8), 1, 1);
      assertEquals(2, badRow(lists));
    }
  }

  private static long badRow(ColumnBuilder builder) {
    try {
      Utf8.check(builder.view());
      return -1;
    } catch (DataException e) {
      return e.index;
    }
  }

  private static boolean decodes(byte[] bytes) {
    try {
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).hasRemaining();
    } catch (CharacterCodingException e) {
      return false;
    }
  }
}
