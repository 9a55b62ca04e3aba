package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.pybridge.internal.arrow.Leaf;
import org.pybridge.internal.rows.BadData;

/** The columns of one schema, by their dotted names. Files with equal schemas share one. */
final class FileColumns {
  final IpcSchema schema;

  /** The first such file, for errors. */
  final Path path;

  private final Map<String, List<Leaf>> leaves = new LinkedHashMap<>();

  FileColumns(IpcSchema schema, Path path) {
    this.schema = schema;
    this.path = path;
    for (int column = 0; column < schema.known(); column++) {
      for (Leaf leaf : schema.leaves(column)) {
        leaf.layout(); // An impossible type is damage, and is found now.
        leaves.computeIfAbsent(leaf.name(), name -> new ArrayList<>()).add(leaf);
      }
    }
    for (String name : unknown()) {
      leaves.putIfAbsent(name, List.of());
    }
  }

  /** Equal for two schemas if their messages are read alike. */
  static Object keyOf(IpcSchema schema) {
    List<Object> key = new ArrayList<>(List.of(schema.isSwapped(), schema.names()));
    for (int column = 0; column < schema.known(); column++) {
      key.add(schema.field(column));
    }
    return key;
  }

  Set<String> names() {
    return leaves.keySet();
  }

  /** Returns null if there is no such column. */
  Leaf find(String name) throws IOException {
    for (String column : unknown()) {
      if (name.equals(column) || name.startsWith(column + ".")) {
        schema.checkKnown(schema.known(), path);
      }
    }
    List<Leaf> found = leaves.get(name);
    if (found != null && found.size() > 1) {
      throw new BadData(
          "%s: %d columns are named \"%s\", and a batch needs distinct names. Rename them, or leave them out."
              .formatted(path, found.size(), name));
    }
    return found == null ? null : found.get(0);
  }

  private List<String> unknown() {
    return schema.names().subList(schema.known(), schema.names().size());
  }
}
