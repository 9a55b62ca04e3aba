import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Splits that are not counted, and a map that costs about as much as tokenising a short text. */
public class Documents {
  record Document(long id) {}

  record Tokens(long id, int[] tokens) {}

  /** A split's name is its number. */
  static Stream<Document> read(String split, int rows) {
    long first = Long.parseLong(split) * rows;
    return LongStream.range(first, first + rows).mapToObj(Document::new);
  }

  static Tokens tokenise(Document document) {
    int[] tokens = new int[32];
    long state = document.id;
    for (int i = 0; i < 4096; i++) {
      state = (state ^ (state >>> 31)) * 0x9E3779B97F4A7C15L + i;
      tokens[i % tokens.length] = (int) (state >>> 48);
    }
    return new Tokens(document.id, tokens);
  }
}
