package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.pybridge.internal.arrow.Leaf;
import org.pybridge.internal.rows.BadData;

/** The columns of one schema, by their dotted names. Files with equal schemas share one. */
final class FileColumns {
  final IpcSchema schema;

  /** The first such file, for errors. */
  final Path path;

  private final Map<String, List<Leaf>> leaves = new LinkedHashMap<>();

  /** The dotted names that have members. */
  private final Set<String> structs = new HashSet<>();

  FileColumns(IpcSchema schema, Path path) {
    this.schema = schema;
    this.path = path;
    for (int column = 0; column < schema.known(); column++) {
      for (Leaf leaf : schema.leaves(column)) {
        leaf.layout(); // An impossible type is damage, and is found now.
        leaves.computeIfAbsent(leaf.name(), name -> new ArrayList<>()).add(leaf);
        structs.addAll(structsAbove(leaf));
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

  /** Returns a name that has members here and values in the other, or null. */
  String structThatIsValuesIn(FileColumns other, String column) {
    for (String name : structs) {
      if ((column + ".").startsWith(name + ".")
          && !leaves.containsKey(name)
          && !other.structs.contains(name)
          && !other.leaves.getOrDefault(name, List.of()).stream().allMatch(Leaf::isUntyped)) {
        return name;
      }
    }
    return null;
  }

  private static List<String> structsAbove(Leaf leaf) {
    List<String> found = new ArrayList<>();
    String name = leaf.chain().get(0).getName();
    for (int i = 1; i < leaf.chain().size(); i++) {
      if (leaf.chain().get(i - 1).getType() instanceof ArrowType.Struct) {
        found.add(name);
        name = name.concat("." + leaf.chain().get(i).getName());
      }
    }
    return found;
  }

  private List<String> unknown() {
    return schema.names().subList(schema.known(), schema.names().size());
  }
}
