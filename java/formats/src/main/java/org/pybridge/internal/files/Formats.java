package org.pybridge.internal.files;

import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Tells what a file is that a reader cannot take, so that the error can name the right source. */
public final class Formats {
  /**
   * @param start matches the first bytes, each as one character
   * @param suffix matches the end of a name, for a file that is compressed or has no telling start
   */
  private record Format(String title, String start, String suffix, String route) {}

  private static final int START_BYTES = 1 << 16;

  private static final String FRAME =
      "sources.frame(), which takes a reader of polars, DuckDB or pyarrow";

  /** An expression that matches nothing: a damaged file of our own formats is no other format. */
  private static final String NONE = "(?!)";

  private static final String CODEC = "(\\.(gz|bz2|xz|zst|lz4|snappy|deflate))?";

  private static final String LINE = "[^\\x00-\\x08\\n]*";

  private static final List<Format> KNOWN =
      List.of(
          new Format("Parquet", "PAR1", NONE, "sources.parquet()"),
          new Format("Arrow", "ARROW1|\\xff{4}[\\s\\S]{3}\\x00", NONE, "sources.arrow()"),
          new Format("ORC", "ORC[\\s\\S]{0,64}[\\x00-\\x08]", "orc", FRAME),
          new Format("Avro", "Obj\\x01", "avro", "Avro's DataFileReader and sources.java()"),
          new Format("JSON Lines", "(\\xef\\xbb\\xbf)?\\s*\\{\\s*\"", "jsonl?|ndjson", FRAME),
          // The first two lines have the same separator.
          new Format(
              "CSV",
              "[^\\x00-\\x08\\n,;\\t|]*+([,;\\t|])%s\\n%1$s\\1".formatted(LINE),
              "[ct]sv",
              FRAME));

  private Formats() {}

  /**
   * Returns the sentences that say what a file is and what reads it, if it is known.
   *
   * @param tried the format that it was to have
   */
  public static Optional<String> advice(InputFile file, InputFile.Handle handle, String tried)
      throws IOException {
    String start = handle.text(0, (int) Math.min(file.length(), START_BYTES));
    String name = file.toString().toLowerCase(Locale.ROOT);
    Predicate<Format> named = format -> name.matches("(?s).*\\.(" + format.suffix + ")" + CODEC);
    return KNOWN.stream()
        .filter(format -> Pattern.compile(format.start).matcher(start).lookingAt())
        .findFirst()
        .or(() -> KNOWN.stream().filter(named).findFirst())
        .filter(format -> !format.title.equals(tried))
        .map(format -> "It is %s. Read it with %s.".formatted(format.title, format.route));
  }
}
