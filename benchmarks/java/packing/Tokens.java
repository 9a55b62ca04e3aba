import com.knuddels.jtokkit.Encodings;
import com.knuddels.jtokkit.api.Encoding;
import com.knuddels.jtokkit.api.EncodingType;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** GPT-2's tokeniser, for a loader and by itself. */
public final class Tokens {
  private static final Encoding GPT2 =
      Encodings.newLazyEncodingRegistry().getEncoding(EncodingType.R50K_BASE);

  public record Document(int[] tokens) {}

  private Tokens() {}

  public static Stream<String> lines(Path file) throws IOException {
    return Files.lines(file);
  }

  public static Document tokens(String line) {
    return new Document(GPT2.encodeOrdinary(line).toArray());
  }

  /** Tokenises lines that are in memory, on one or two threads. Returns the number of tokens. */
  public static long alone(List<String> lines, int threads) {
    return sum(lines, threads, line -> tokens(line).tokens().length);
  }

  /** The same for files: all that a loader has the two methods above do. */
  public static long fromFiles(List<Path> files, int threads) {
    return sum(
        files,
        threads,
        file -> {
          try (Stream<String> lines = lines(file)) {
            return lines.mapToLong(line -> tokens(line).tokens().length).sum();
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
  }

  private static <T> long sum(List<T> items, int threads, ToLongFunction<T> work) {
    return IntStream.range(0, threads)
        .parallel()
        .mapToLong(
            thread ->
                IntStream.iterate(thread, i -> i < items.size(), i -> i + threads)
                    .mapToLong(i -> work.applyAsLong(items.get(i)))
                    .sum())
        .sum();
  }
}
