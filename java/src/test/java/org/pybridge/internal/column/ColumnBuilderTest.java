package org.pybridge.internal.column;

import static java.util.Arrays.asList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.pybridge.DType;
import org.pybridge.NoLeaks;

@ExtendWith(NoLeaks.class)
@SuppressWarnings("try")
final class ColumnBuilderTest {
  private final Workspace space = new Workspace();

  @Test
  void nullsMayComeBeforeTheType() {
    try (ColumnBuilder lists = new ColumnBuilder(space)) {
      lists.addNull();
      lists.holdLists(ColumnType.ANY).startList();
      lists.items().addNull();
      lists.items().holdNumbers(DType.INT16).addArray(new long[] {1, -2, 3}, 2);
      lists.startList();
      assertEquals(asList(null, asList(null, 1L, -2L), List.of()), valuesOf(lists.view()));
    }
  }

  @Test
  void aRowThatFailedIsDroppedWhole() {
    try (ColumnBuilder lists = listsOf(Element.of(DType.INT8), ColumnType.ANY)) {
      lists.startList();
      lists.items().add(7);
      lists.startList();
      lists.items().addNull();
      assertThrows(DataException.class, () -> lists.items().addArray(new int[] {1, 128}, 2));
      lists.resize(1);
      lists.startList();
      lists.items().add(8);
      assertEquals(List.of(List.of(7L), List.of(8L)), valuesOf(lists.view()));
    }
  }

  @Test
  void aDictionarysTextIsSpreadAroundNulls() {
    try (ColumnBuilder words = new ColumnBuilder(space).holdText();
        ColumnBuilder text = new ColumnBuilder(space).holdText()) {
      List.of("", "one", "zwölf").forEach(words::add);
      text.add("before");
      text.gather(words.view(), new int[] {2, 0, 1}, 3);
      text.insertNulls(new int[] {0, 2, 3, 6}, 4, 7);
      text.add("after");
      assertEquals(
          asList("before", null, "zwölf", null, null, "", "one", null, "after"),
          valuesOf(text.view()));
      for (int id : new int[] {-1, 3}) {
        assertThrows(DataException.class, () -> text.gather(words.view(), new int[] {id}, 1));
      }
    }
  }

  @Test
  void textFromOneDictionaryStaysCodesAndTheChunkHoldsIt() {
    try (ColumnBuilder text = new ColumnBuilder(space).holdText();
        Chunk chunk = new Chunk(row -> "")) {
      Column column;
      try (Dictionary words = dictionary("", "one", "zwölf")) {
        text.addNull();
        text.gather(words, new int[] {2, 0, 1, 1}, 4);
        text.resize(4);
        text.insertNulls(new int[] {1, 4}, 2, 5);
        for (int id : new int[] {-1, 3}) {
          assertThrows(DataException.class, () -> text.gather(words, new int[] {id}, 1));
        }
        column = text.finish(chunk);
      }
      assertEquals(Column.Coded.class, column.getClass());
      assertEquals(asList(null, "zwölf", null, "", "one", null), valuesOf(column));
      text.addNull();
      assertEquals(asList((Object) null), valuesOf(text.view()));
    }
    assertEquals(0, space.bytes());
  }

  @Test
  void codesBecomeTextWhenOtherTextJoinsThem() {
    try (ColumnBuilder text = new ColumnBuilder(space).holdText();
        Dictionary first = dictionary("a", "b");
        Dictionary second = dictionary("c")) {
      text.gather(first, new int[] {1}, 1);
      text.addNull();
      text.gather(second, new int[] {0}, 1);
      text.gather(first, new int[] {0}, 1);
      assertEquals(asList("b", null, "c", "a"), valuesOf(text.view()));
      text.clear();
      text.gather(second, new int[] {0, 0}, 2);
      assertEquals(Column.Coded.class, text.view().getClass());
      text.add("plain");
      assertEquals(List.of("c", "c", "plain"), valuesOf(text.view()));
    }
    assertEquals(0, space.bytes());
  }

  @Test
  void aDictionaryComputesOnceForEachKey() {
    try (Dictionary words = dictionary("a", "b")) {
      int[] first = words.computeOnce(List.of(1), entries -> new int[2]);
      assertSame(first, words.computeOnce(List.of(1), entries -> new int[2]));
      assertNotSame(first, words.computeOnce(List.of(2), entries -> new int[2]));
    }
  }

  @Test
  void pickedRowsOutliveTheirColumn() {
    try (Chunk kept = new Chunk(row -> "")) {
      Picks picks = new Picks(kept, space);
      int[] rows = {2, 1, 2, 0};
      Column text;
      Column pairs;
      try (ColumnBuilder lists = listsOf(Element.TEXT, ColumnType.ANY);
          ColumnBuilder numbers = listsOf(Element.of(DType.INT16), 2);
          Dictionary words = dictionary("a", "b")) {
        lists.startList();
        lists.items().gather(words, new int[] {0}, 1);
        lists.addNull();
        lists.startList();
        lists.items().addNull();
        lists.items().gather(words, new int[] {1}, 1);
        text = picks.of(lists.view(), rows, 3);
        numbers.addNull();
        numbers.startList();
        numbers.items().addArray(new int[] {1, 2}, 2);
        numbers.startList();
        numbers.items().add(3);
        numbers.items().addNull();
        pairs = picks.of(numbers.view(), rows, 4);
      }
      assertEquals(asList(asList(null, "b"), null, asList(null, "b")), valuesOf(text));
      assertEquals(
          asList(asList(3L, null), List.of(1L, 2L), asList(3L, null), null), valuesOf(pairs));
    }
    assertEquals(0, space.bytes());
  }

  @Test
  void listsMustHaveTheLengthThatTheirTypeFixes() {
    try (ColumnBuilder pairs = listsOf(Element.of(DType.INT64), 2)) {
      pairs.addNull();
      pairs.startList();
      pairs.items().add(1);
      assertThrows(DataException.class, pairs::view);
      pairs.items().add(2);
      assertEquals(asList(null, List.of(1L, 2L)), valuesOf(pairs.view()));
    }
  }

  @Test
  void aChunkKeepsItsValuesWhileTheBuilderGoesOn() throws Exception {
    try (ColumnBuilder lists = listsOf(Element.TEXT, ColumnType.ANY);
        Chunk chunk = new Chunk(row -> "row " + row)) {
      lists.startList();
      lists.items().add("first");
      Column first = lists.finish(chunk);
      lists.startList();
      lists.items().add("second");
      assertEquals(List.of(List.of("first")), valuesOf(first));
      assertEquals(List.of(List.of("second")), valuesOf(lists.view()));
    }
    assertEquals(0, space.bytes());
  }

  private Dictionary dictionary(String... entries) {
    Chunk memory = new Chunk(row -> "");
    return new Dictionary(Column.Text.of(List.of(entries), memory, space), memory::close);
  }

  private ColumnBuilder listsOf(Element element, int length) {
    return ColumnBuilder.of(ColumnType.of(element).inLists(length, ""), space);
  }

  private static List<?> valuesOf(Column column) {
    if (column instanceof Column.Text text) {
      return Utf8.strings(text, 0, text.size());
    }
    List<Object> values = new ArrayList<>();
    for (int i = 0; i < column.size(); i++) {
      if (column instanceof Column.Lists lists) {
        List<?> items = valuesOf(lists.items());
        int end = (int) lists.start(i + 1);
        values.add(lists.isNull(i) ? null : items.subList((int) lists.start(i), end));
      } else if (column instanceof Column.Coded coded) {
        values.add(Utf8.string(coded, i));
      } else if (column instanceof Column.Numbers numbers) {
        boolean isNull = numbers.nulls() != null && numbers.nulls().get(i);
        values.add(isNull ? null : Copies.get(numbers.at(i), (int) numbers.stride()));
      }
    }
    return values;
  }
}
