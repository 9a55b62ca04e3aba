package org.pybridge.internal.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.files.Listing;

/** The columns that Hive's {@code name=value} folders give to some files. */
public final class Partitions {
  public static final Partitions NONE = new Partitions(List.of(), file -> true);

  private static final String NULL = "__HIVE_DEFAULT_PARTITION__";
  private static final Pattern ESCAPES = Pattern.compile("(?:%\\p{XDigit}{2})+");
  private static final Pattern WHOLE = Pattern.compile("-?[0-9]{1,19}");

  /** DuckDB's null, which among text may as well be a word. */
  private static final String NULL_AMONG_NUMBERS = "NULL";

  private final List<Map<String, String>> values;
  private final Set<String> numeric = new HashSet<>();

  /** For a column of numbers, two folders that spell one number differently. */
  private final Map<String, String> clashes = new HashMap<>();

  /** Only the files whose place {@code hasSay} accepts decide a column's type. */
  public Partitions(List<Path> files, IntPredicate hasSay) {
    values = files.isEmpty() ? List.of() : valuesOf(files);
    Map<String, Set<String>> spellings = new HashMap<>();
    for (int i = 0; i < files.size(); i++) {
      if (hasSay.test(i)) {
        for (var own : of(i).entrySet()) {
          spellings.computeIfAbsent(own.getKey(), key -> new LinkedHashSet<>()).add(own.getValue());
        }
      }
    }
    spellings.forEach(this::findType);
    for (Map<String, String> own : values) {
      own.replaceAll(
          (name, value) ->
              numeric.contains(name) && NULL_AMONG_NUMBERS.equals(value) ? null : value);
    }
  }

  /** The values of the file with some place, of which any may be null. */
  public Map<String, String> of(int file) {
    return values.get(file);
  }

  ColumnType typeOf(String name) {
    return ColumnType.of(
        Element.of(numeric.contains(name) ? Element.Kind.INT64 : Element.Kind.TEXT));
  }

  void checkSpellings(String name) {
    if (clashes.containsKey(name)) {
      throw new DataException(
          "The folders %s would give one number. Rename one, or leave \"%s\" out of fields."
              .formatted(clashes.get(name), name));
    }
  }

  private void findType(String name, Set<String> spellings) {
    spellings.remove(null);
    boolean onlyWord = spellings.remove(NULL_AMONG_NUMBERS) && spellings.isEmpty();
    if (!onlyWord && spellings.stream().allMatch(Partitions::isWhole)) {
      numeric.add(name);
      Map<Long, String> seen = new HashMap<>();
      for (String value : spellings) {
        String other = seen.put(Long.parseLong(value), value);
        if (other != null) {
          clashes.putIfAbsent(name, name + "=" + other + " and " + name + "=" + value);
        }
      }
    }
  }

  /**
   * Folders count from the innermost one that holds all the files and is no partition, so one
   * partition alone has the columns of its table.
   */
  private static List<Map<String, String>> valuesOf(List<Path> files) {
    Path root =
        Listing.commonFolder(files.stream().map(file -> file.normalize().getParent()).toList());
    int skipped = Listing.abovePartitions(root).getNameCount();
    return files.stream().map(file -> valuesOf(file.normalize(), skipped)).toList();
  }

  private static boolean isWhole(String value) {
    return WHOLE.matcher(value).matches() && new BigInteger(value).bitLength() < Long.SIZE;
  }

  private static Map<String, String> valuesOf(Path file, int skipped) {
    Map<String, String> values = new LinkedHashMap<>();
    for (int i = skipped; i < file.getNameCount() - 1; i++) {
      String folder = file.getName(i).toString();
      if (Listing.isPartition(file.getName(i))) {
        // Java puts U+FFFD for bytes of a name that it cannot decode. A URI keeps them.
        if (folder.indexOf(0xFFFD) >= 0 && !file.toUri().getRawPath().contains("%EF%BF%BD")) {
          throw new DataException(
              "%s is in a folder whose name is not in the encoding of this JVM's locale. Rename it, or use a UTF-8 locale."
                  .formatted(file));
        }
        String name = unescape(folder.substring(0, folder.indexOf('=')), file);
        String value = folder.substring(folder.indexOf('=') + 1);
        if (values.containsKey(name)) {
          throw new DataException(
              "%s is in two folders for the partition \"%s\". Rename one.".formatted(file, name));
        }
        values.put(name, value.equals(NULL) ? null : unescape(value, file));
      }
    }
    return values;
  }

  private static String unescape(String text, Path file) {
    return ESCAPES
        .matcher(text)
        .replaceAll(run -> Matcher.quoteReplacement(decode(run.group(), file)));
  }

  private static String decode(String escapes, Path file) {
    try {
      byte[] bytes = HexFormat.of().withPrefix("%").parseHex(escapes);
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
    } catch (CharacterCodingException e) {
      throw new DataException(
          "%s is in a folder whose escapes \"%s\" are not UTF-8. Rename it."
              .formatted(file, escapes));
    }
  }
}
