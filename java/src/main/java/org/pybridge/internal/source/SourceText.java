package org.pybridge.internal.source;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * From a source file's bytes to its text. Unicode shows its encoding in the first character. A code
 * page such as Windows-1252 does not, so such a file is read only if all but its comments is ASCII.
 */
final class SourceText {
  private static final String MARK = "\uFEFF";
  private static final Pattern NOT_ASCII = Pattern.compile("[^\\x00-\\x7F]");

  /** Possessive, so that a long literal needs no stack. */
  private static final Pattern COMMENT_LITERAL_OR_NOT_ASCII =
      Pattern.compile(
          String.join(
              "|",
              "//[^\r\n]*+",
              "/\\*.*?\\*/",
              "\"\"\"(?:[^\"\\\\]|\\\\.|\"(?!\"\"))*+\"\"\"",
              "\"(?:[^\"\\\\\r\n]|\\\\.)*+\"",
              "'(?:[^'\\\\\r\n]|\\\\.)*+'",
              NOT_ASCII.pattern()),
          Pattern.DOTALL);

  private SourceText() {}

  static String decode(byte[] bytes) throws IOException {
    Charset charset =
        Stream.of("UTF-32BE", "UTF-32LE", "UTF-16BE", "UTF-16LE")
            .map(Charset::forName)
            .filter(wide -> beginsAsSource(bytes, wide))
            .findFirst()
            .orElse(StandardCharsets.UTF_8);
    try {
      return withoutMarks(charset.newDecoder().decode(ByteBuffer.wrap(bytes)).toString());
    } catch (CharacterCodingException e) {
      if (!charset.equals(StandardCharsets.UTF_8)) {
        throw new IOException(
            "it begins as " + charset + " and is cut short or damaged. Save it as UTF-8.", e);
      }
      String raw = new String(bytes, StandardCharsets.ISO_8859_1);
      return inAnyCodePage(raw.replaceFirst("^\\xEF\\xBB\\xBF", ""));
    }
  }

  private static boolean beginsAsSource(byte[] bytes, Charset charset) {
    String start = new String(bytes, 0, Math.min(4, bytes.length), charset);
    // UTF-32's decoders drop the byte order mark.
    return start.isEmpty() || start.startsWith(MARK) || start.charAt(0) < 0x80;
  }

  /**
   * A tool that prepends a header leaves the byte order mark mid-file. Inside a literal it is data.
   */
  private static String withoutMarks(String text) {
    return COMMENT_LITERAL_OR_NOT_ASCII
        .matcher(text)
        .replaceAll(found -> found.group().equals(MARK) ? "" : "$0");
  }

  /** Takes a character for each byte. */
  private static String inAnyCodePage(String raw) throws IOException {
    Matcher part = COMMENT_LITERAL_OR_NOT_ASCII.matcher(raw);
    Matcher unknown = NOT_ASCII.matcher(raw);
    while (part.find()) {
      if (raw.charAt(part.start()) != '/' && unknown.region(part.start(), part.end()).find()) {
        throw new IOException(
            String.format(
                "it is not UTF-8, and line %d has the byte 0x%02X outside a comment, which is "
                    + "another character in each code page. Save it as UTF-8, for example with "
                    + "'iconv -f WINDOWS-1252 -t UTF-8' if that is its encoding.",
                raw.substring(0, unknown.end()).lines().count(),
                (int) raw.charAt(unknown.start())));
      }
    }
    // In Shift JIS and GBK a character's second byte may be a backslash, which would open an
    // escape.
    return raw.replaceAll(NOT_ASCII.pattern() + "\\\\?", "?");
  }
}
