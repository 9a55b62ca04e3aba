import com.fasterxml.jackson.databind.ObjectMapper;
import com.knuddels.jtokkit.Encodings;
import com.knuddels.jtokkit.api.Encoding;
import com.knuddels.jtokkit.api.EncodingType;
import com.knuddels.jtokkit.api.IntArrayList;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Reads JSON Lines, and tokenises each document as GPT-2 does. */
final class Text {
  private static final int END_OF_TEXT = 50256;
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Encoding GPT2 =
      Encodings.newLazyEncodingRegistry().getEncoding(EncodingType.R50K_BASE);

  record Document(int[] tokens) {}

  private Text() {}

  static Stream<String> lines(Path file) throws IOException {
    return Files.lines(file).filter(line -> !line.isBlank());
  }

  /** The costly work is all here, where a resume does not repeat it. */
  static Document tokens(String line) throws IOException {
    IntArrayList tokens = GPT2.encodeOrdinary(JSON.readTree(line).required("text").asText());
    tokens.add(END_OF_TEXT);
    return new Document(tokens.toArray());
  }
}
