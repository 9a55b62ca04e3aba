package org.pybridge.internal.parquet;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.pybridge.internal.parquet.ValueType.Kind;
import org.pybridge.internal.rows.BadData;

/**
 * The columns of all files together, matched by name. A fault in a column is an error only once
 * that column is chosen.
 */
final class Catalog {
  /** A column's type so far, and a file that has it. */
  private record Seen(ColumnType type, Path file) {}

  private final Map<String, Seen> columns = new LinkedHashMap<>();
  private final Map<String, String> faults = new HashMap<>();
  private final IdentityHashMap<List<Leaf>, Map<String, Leaf>> schemas = new IdentityHashMap<>();

  /** The lists have an item for each file. */
  Catalog(List<ParquetFile> files, List<Map<String, String>> partitions) {
    // A writer often has no types for a file with no rows, so such a file has no say.
    boolean allEmpty = files.stream().allMatch(ParquetFile::isEmpty);
    List<Integer> heard = new ArrayList<>();
    Set<String> textual = new HashSet<>();
    for (int i = 0; i < files.size(); i++) {
      ParquetFile file = files.get(i);
      if (allEmpty || !file.isEmpty()) {
        heard.add(i);
        schemas.computeIfAbsent(file.leaves, leaves -> addLeaves(file));
        partitions
            .get(i)
            .forEach(
                (name, value) -> {
                  if (value != null && !Partitions.isWhole(value)) {
                    textual.add(name);
                  }
                });
      }
    }
    for (int i : heard) {
      for (String name : partitions.get(i).keySet()) {
        if (leaf(files.get(i), name) == null) {
          add(
              name,
              ColumnType.of(textual.contains(name) ? Kind.TEXT : Kind.INT64),
              files.get(i).path);
        }
      }
    }
    schemas.values().forEach(this::findStructsThatWereValues);
  }

  Set<String> names() {
    return columns.keySet();
  }

  ColumnType typeOf(String name) {
    Seen seen = columns.get(name);
    if (faults.containsKey(name)) {
      throw new BadData(faults.get(name));
    } else if (seen.type.values().kind() == Kind.REFUSED) {
      throw new BadData(
          "The column \"%s\" of %s is %s, which is not supported. Leave it out of fields."
              .formatted(name, seen.file, seen.type));
    }
    return seen.type;
  }

  /** Returns null if a file that has rows does not store the column. */
  Leaf leaf(ParquetFile file, String name) {
    return schemas.get(file.leaves).get(name);
  }

  private Map<String, Leaf> addLeaves(ParquetFile file) {
    Map<String, Leaf> byName = new HashMap<>();
    for (Leaf leaf : file.leaves) {
      if (byName.put(leaf.name(), leaf) != null) {
        faults.putIfAbsent(
            leaf.name(),
            "%s has two columns named \"%s\". Rename one, or leave them out of fields."
                .formatted(file.path, leaf.name()));
      }
      add(leaf.name(), ColumnType.of(leaf), file.path);
    }
    return byName;
  }

  private void add(String name, ColumnType type, Path file) {
    Seen seen = columns.getOrDefault(name, new Seen(type, file));
    ColumnType both = seen.type.with(type);
    if (both == null) {
      faults.putIfAbsent(name, changes(name, seen, type.toString(), file));
    } else {
      columns.put(name, both.equals(seen.type) ? seen : new Seen(both, file));
    }
  }

  /** Else "user" in one file and "user.age" in another would each pass for a missing column. */
  private void findStructsThatWereValues(Map<String, Leaf> schema) {
    schema.forEach(
        (name, leaf) -> {
          for (int end = 1; end < leaf.path().size(); end++) {
            String outer = String.join(".", leaf.path().subList(0, end));
            Seen seen = columns.get(outer);
            if (seen != null
                && seen.type.values().kind() != Kind.NULL
                && !schema.containsKey(outer)) {
              String fault = changes(outer, seen, "a struct", columns.get(name).file);
              faults.putIfAbsent(outer, fault);
              faults.putIfAbsent(name, fault);
            }
          }
        });
  }

  private static String changes(String name, Seen seen, String type, Path file) {
    return "The column \"%s\" is %s in %s, and %s in %s. Write them with one type, or leave the column out of fields."
        .formatted(name, type, file, seen.type, seen.file);
  }
}
