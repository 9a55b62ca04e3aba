package org.pybridge.internal.files;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.pybridge.internal.column.DataException;

/** Refuses folders of Hugging Face's hub or {@code datasets} that mix data sets or lack a part. */
record HubFolders(Tree tree) {
  private static final Pattern SHARD = Pattern.compile("(.+)-(\\d{5})-of-(\\d{5})([-.].*)?");
  private static final String WORDS = "(train|test|validation|valid|val|dev|eval)";
  private static final Pattern SPLIT = Pattern.compile(WORDS);
  private static final Pattern HAS_SPLIT = Pattern.compile("(.*[-_.])?" + WORDS + "([-_.\\d].*)?");
  private static final String OUTRIGHT = "To read just these files, name them in a list.";

  void check(List<Path> files, Set<Path> whole) throws IOException {
    Map<Path, List<Path>> byFolder =
        files.stream()
            .collect(
                Collectors.groupingBy(Path::getParent, LinkedHashMap::new, Collectors.toList()));
    byFolder.values().forEach(HubFolders::checkNoCache);
    checkOneSplit(byFolder);
    for (Path folder : byFolder.keySet()) {
      List<Path> own = byFolder.get(folder);
      checkShards(folder, own, whole.contains(folder) ? own : tree.list(folder));
    }
  }

  private static void checkNoCache(List<Path> files) {
    Predicate<Path> isCache =
        file -> nameOf(file).startsWith("cache-") && nameOf(file).endsWith(".arrow");
    Path cache = files.stream().filter(isCache).findFirst().orElse(null);
    Path data = files.stream().filter(isCache.negate()).findFirst().orElse(null);
    if (cache != null && data != null) {
      throw new DataException(
          "%s is what map() or the like made of %s, so reading both would repeat rows. Pass the folder that save_to_disk() writes, or a glob that leaves out 'cache-*'. %s"
              .formatted(cache, data.getFileName(), OUTRIGHT));
    }
  }

  /** Names that differ are splits if one is a split's usual name, or if datasets wrote them. */
  private void checkOneSplit(Map<Path, List<Path>> byFolder) throws IOException {
    Map<String, Path> byName = new TreeMap<>();
    Map<String, Path> byPlace = new TreeMap<>();
    boolean splits = false;
    Path root = byFolder.isEmpty() ? null : Listing.commonFolder(byFolder.keySet());
    for (var group : byFolder.entrySet()) {
      Path folder = group.getKey();
      for (Path above = folder; !above.equals(root); above = above.getParent()) {
        if (SPLIT.matcher(nameOf(above)).matches()
            || (above.equals(folder) && tree.isFile(above.resolveSibling("dataset_dict.json")))) {
          byPlace.putIfAbsent(nameOf(above), above);
          break;
        }
      }
      Path info = folder.resolve("dataset_info.json");
      boolean cache = tree.isFile(info);
      splits |= cache && Json.parse(tree.text(info)).path("splits").size() > 1;
      for (Path file : group.getValue()) {
        Matcher shard = SHARD.matcher(nameOf(file));
        String name = shard.matches() ? shard.group(1) : stemOf(file);
        if (shard.matches()
            || SPLIT.matcher(name).matches()
            || (cache && !name.startsWith("cache-"))) {
          Matcher word = HAS_SPLIT.matcher(name);
          splits |= word.matches();
          byName.putIfAbsent(word.matches() && !cache ? word.group(2) : name, file);
        }
      }
    }
    Map<String, Path> mixed = splits && byName.size() > 1 ? byName : byPlace;
    if (mixed.size() > 1) {
      List<Path> two = List.copyOf(mixed.values());
      throw new DataException(
          "%s and %s are of different splits, which would be read as one. Pass the folder or a glob of one split: %s. To mix them, name each in a list."
              .formatted(two.get(0), two.get(1), String.join(", ", mixed.keySet())));
    }
  }

  /** A glob may take some shards, but the others must be there, or it would hide their loss. */
  private static void checkShards(Path folder, List<Path> taken, List<Path> present) {
    Map<String, String> totals = new LinkedHashMap<>();
    for (Path file : taken) {
      Matcher shard = SHARD.matcher(nameOf(file));
      String other = shard.matches() ? totals.putIfAbsent(shard.group(1), shard.group(3)) : null;
      if (other != null && !other.equals(shard.group(3))) {
        throw new DataException(
            "%s lies among shards of %s, so one set is left from an earlier version. Remove that one. %s"
                .formatted(file, other, OUTRIGHT));
      }
    }
    Map<String, Set<String>> numbers = new HashMap<>();
    for (Path file : present) {
      Matcher shard = SHARD.matcher(nameOf(file));
      if (shard.matches()
          && shard.group(3).equals(totals.get(shard.group(1)))
          && !nameOf(file).matches(".*\\.(crc|lock|incomplete)")) {
        numbers.computeIfAbsent(shard.group(1), name -> new HashSet<>()).add(shard.group(2));
      }
    }
    for (var set : totals.entrySet()) {
      int count = numbers.getOrDefault(set.getKey(), Set.of()).size();
      int total = Integer.parseInt(set.getValue());
      if (count < total) {
        throw new DataException(
            "%s is incomplete: it has %d of the %d files %s-*-of-%s. Copy the others. %s"
                .formatted(folder, count, total, set.getKey(), set.getValue(), OUTRIGHT));
      }
    }
  }

  private static String nameOf(Path path) {
    return path.getFileName().toString();
  }

  private static String stemOf(Path file) {
    int dot = nameOf(file).lastIndexOf('.');
    return dot < 0 ? nameOf(file) : nameOf(file).substring(0, dot);
  }
}
