package org.pybridge.internal.parquet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.pybridge.internal.rows.BadData;

/** Reads Hive's {@code name=value} folders. */
final class Partitions {
  private static final String NULL = "__HIVE_DEFAULT_PARTITION__";
  private static final Pattern ESCAPES = Pattern.compile("(?:%\\p{XDigit}{2})+");
  private static final Pattern WHOLE = Pattern.compile("-?[0-9]{1,19}");

  private Partitions() {}

  /**
   * Returns each file's values, of which any may be null. Folders count from the innermost one that
   * holds all the files and is no partition, so one partition alone has the columns of its table.
   */
  static List<Map<String, String>> of(List<Path> files) {
    Path root = files.get(0).normalize().getParent();
    for (Path file : files) {
      while (!file.normalize().startsWith(root)) {
        root = root.getParent();
      }
    }
    while (root.getFileName() != null && isPartition(root.getFileName().toString())) {
      root = root.getParent();
    }
    int skipped = root.getNameCount();
    return files.stream().map(file -> valuesOf(file.normalize(), skipped)).toList();
  }

  static boolean isWhole(String value) {
    return WHOLE.matcher(value).matches() && new BigInteger(value).bitLength() < Long.SIZE;
  }

  private static boolean isPartition(String folder) {
    return folder.indexOf('=') > 0;
  }

  private static Map<String, String> valuesOf(Path file, int skipped) {
    Map<String, String> values = new LinkedHashMap<>();
    for (int i = skipped; i < file.getNameCount() - 1; i++) {
      String folder = file.getName(i).toString();
      if (isPartition(folder)) {
        checkDecoded(folder, file);
        String name = unescape(folder.substring(0, folder.indexOf('=')), file);
        String value = folder.substring(folder.indexOf('=') + 1);
        if (values.containsKey(name)) {
          throw new BadData(
              "%s is in two folders for the partition \"%s\". Rename one.".formatted(file, name));
        }
        values.put(name, value.equals(NULL) ? null : unescape(value, file));
      }
    }
    return values;
  }

  /** Java puts U+FFFD for bytes of a name that it cannot decode. A URI keeps them. */
  private static void checkDecoded(String folder, Path file) {
    if (folder.indexOf(0xFFFD) >= 0 && !file.toUri().getRawPath().contains("%EF%BF%BD")) {
      throw new BadData(
          "%s is in a folder whose name is not in the encoding of this JVM's locale. Rename it, or use a UTF-8 locale."
              .formatted(file));
    }
  }

  private static String unescape(String text, Path file) {
    return ESCAPES
        .matcher(text)
        .replaceAll(
            run -> {
              ByteBuffer bytes =
                  ByteBuffer.wrap(HexFormat.of().parseHex(run.group().replace("%", "")));
              try {
                return Matcher.quoteReplacement(UTF_8.newDecoder().decode(bytes).toString());
              } catch (CharacterCodingException e) {
                throw new BadData(
                    "%s is in a folder whose escapes \"%s\" are not UTF-8. Rename it."
                        .formatted(file, run.group()));
              }
            });
  }
}
