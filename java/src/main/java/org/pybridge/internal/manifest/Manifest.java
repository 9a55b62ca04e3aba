package org.pybridge.internal.manifest;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The list of a folder's files. It is written last, so a folder is complete only if they match it.
 *
 * <p>docs/spark.md describes its text. Every released version must parse here for good.
 *
 * @param columns one line that is equal for two writes if their columns are
 * @param entries sorted by name
 */
public record Manifest(String columns, List<Entry> entries) {
  public static final String FILE_NAME = "_pybridge_manifest";

  /** In a data file's footer, the key of its write's id. */
  public static final String WRITE_KEY = "pybridge.write";

  private static final int VERSION = 1;
  private static final String COLUMNS = "columns ";
  private static final Pattern HEAD = Pattern.compile("pybridge-manifest (\\d{1,9})");
  private static final Pattern ENTRY = Pattern.compile("file (\\w+) (\\d{1,18}) (\\d{1,18}) (.+)");

  /** One data file, and the id of the write that made it. */
  public record Entry(String write, long rows, long bytes, String name) {
    public String line() {
      return "file " + write + " " + rows + " " + bytes + " " + name;
    }

    /** Returns null unless that is an entry's line. */
    public static Entry parse(String line) {
      Matcher parts = ENTRY.matcher(line);
      if (!parts.matches()) {
        return null;
      }
      long rows = Long.parseLong(parts.group(2));
      return new Entry(parts.group(1), rows, Long.parseLong(parts.group(3)), parts.group(4));
    }
  }

  public Manifest {
    entries = entries.stream().sorted(Comparator.comparing(Entry::name)).toList();
  }

  /** {@code folder} names it in an error. */
  public static Manifest parse(String text, String folder) throws IOException {
    List<String> lines = text.lines().toList();
    Matcher head = HEAD.matcher(lines.isEmpty() ? "" : lines.get(0));
    if (!head.matches()) {
      throw damaged(folder, "its first line gives no version");
    } else if (Integer.parseInt(head.group(1)) != VERSION) {
      throw new IOException(
          "The manifest of %s has version %s, and this pybridge knows only version %d. Upgrade pybridge."
              .formatted(folder, head.group(1), VERSION));
    }
    int last = lines.size() - 1;
    if (last < 2 || !lines.get(1).startsWith(COLUMNS) || !lines.get(last).equals(end(last - 2))) {
      throw damaged(folder, "lines are missing or were added");
    }
    List<Entry> entries = new ArrayList<>();
    for (int i = 2; i < last; i++) {
      Entry entry = Entry.parse(lines.get(i));
      if (entry == null) {
        throw damaged(folder, "line " + (i + 1) + " is not a file's");
      }
      entries.add(entry);
    }
    return new Manifest(lines.get(1).substring(COLUMNS.length()), entries);
  }

  public String text() {
    StringBuilder text = new StringBuilder("pybridge-manifest " + VERSION + "\n");
    text.append(COLUMNS).append(columns).append('\n');
    entries.forEach(entry -> text.append(entry.line()).append('\n'));
    return text.append(end(entries.size())).append('\n').toString();
  }

  /** Whether a folder's entry of this name is no data, by Hadoop's convention. */
  public static boolean isHidden(String name) {
    return name.startsWith("_") || name.startsWith(".");
  }

  /** Throws unless a folder with these names and sizes has just the listed Arrow files, whole. */
  public void check(Map<String, Long> sizes, String folder) throws IOException {
    TreeMap<String, Long> unlisted = new TreeMap<>(sizes);
    unlisted.keySet().removeIf(name -> isHidden(name) || !name.endsWith(".arrow"));
    for (Entry entry : entries) {
      Long bytes = unlisted.remove(entry.name());
      if (bytes == null) {
        throw mismatch(folder, entry.name(), "is missing");
      } else if (bytes != entry.bytes()) {
        throw mismatch(
            folder, entry.name(), "has " + bytes + " bytes in place of " + entry.bytes());
      }
    }
    if (!unlisted.isEmpty()) {
      String more = unlisted.size() > 1 ? " and " + (unlisted.size() - 1) + " more" : "";
      throw unlisted(folder, unlisted.firstKey() + more);
    }
  }

  public static IOException unlisted(String folder, String names) {
    return new IOException(
        "%s has %s, which its manifest does not list. If no job is still writing there, move away what %s does not name."
            .formatted(folder, names, FILE_NAME));
  }

  /** {@code how} completes a sentence about the file. */
  public static IOException mismatch(String folder, String name, String how) {
    return new IOException(
        "%s does not match its manifest: %s %s. Copy the folder again in full, or write it again."
            .formatted(folder, name, how));
  }

  private static String end(int files) {
    return "end " + files;
  }

  private static IOException damaged(String folder, String how) {
    return new IOException(
        "The manifest of %s is damaged: %s. Copy the folder again in full, or write it again."
            .formatted(folder, how));
  }
}
