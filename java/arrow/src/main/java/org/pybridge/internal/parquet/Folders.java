package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.pybridge.internal.rows.BadData;

/** Finds the files behind the paths that a source is given. */
final class Folders {
  private Folders() {}

  /** Returns absolute paths, in the order given, and sorted within a folder. */
  static List<Path> filesOf(List<Path> paths) throws IOException {
    if (paths.isEmpty()) {
      throw new BadData("The list of paths is empty. Name a Parquet file, or a folder of them.");
    }
    List<Path> files = new ArrayList<>();
    for (Path path : paths) {
      int before = files.size();
      add(path.toAbsolutePath(), List.of(), files);
      if (files.size() == before) {
        throw new BadData(
            "There is no data file at %s. Name a Parquet file, or a folder of them."
                .formatted(path));
      }
    }
    Map<Path, Path> places = new HashMap<>();
    Set<Path> folders = new HashSet<>();
    for (Path file : files) {
      // A folder has other names through ".." and through links, such as "latest".
      Path folder = file.getParent().toRealPath();
      Path other = places.put(folder.resolve(file.getFileName()), file);
      if (other != null) {
        throw new BadData(
            "%s is named twice%s, which would repeat its rows. Name it once."
                .formatted(file, other.equals(file) ? "" : " (also as " + other + ")"));
      }
      // A link may lead into a table, or out of one.
      for (Path name : List.of(file.toRealPath(), file.normalize())) {
        Path above = name.getParent();
        for (; above != null && folders.add(above); above = above.getParent()) {
          refuseTable(above);
        }
      }
    }
    return files;
  }

  /** {@code above} has the real paths of the folders that are being searched. */
  private static void add(Path path, List<Path> above, List<Path> files) throws IOException {
    if (Files.isDirectory(path)) {
      Path real = path.toRealPath();
      if (above.contains(real)) {
        return; // A link to a folder that holds it.
      }
      List<Path> within = Leaves.append(above, real);
      for (Path entry : list(path)) {
        if (isData(entry)) {
          add(entry, within, files);
        }
      }
    } else if (Files.isRegularFile(path)) {
      files.add(path);
    } else {
      throw new BadData(path + " is missing, or is not a file. Restore it, or leave it out.");
    }
  }

  private static boolean isData(Path entry) {
    String name = entry.getFileName().toString();
    return !(name.startsWith(".")
        || (name.startsWith("_") && !name.contains("="))
        || (name.endsWith(".crc") && !Files.isDirectory(entry))
        || name.endsWith("_$folder$"));
  }

  private static void refuseTable(Path folder) throws IOException {
    Path metadata = folder.resolve("metadata");
    String format = null;
    if (Files.isDirectory(folder.resolve("_delta_log"))) {
      format = "a Delta";
    } else if (Files.isDirectory(folder.resolve(".hoodie"))) {
      format = "a Hudi";
    } else if (Files.isDirectory(metadata)
        && Files.isReadable(metadata)
        && list(metadata).stream().anyMatch(file -> file.toString().contains(".metadata.json"))) {
      format = "an Iceberg";
    }
    if (format != null) {
      throw new BadData(
          "%s is %s table, whose files include deleted and replaced rows. Read it with Spark and sources.spark(), or export it as plain Parquet."
              .formatted(folder, format));
    }
  }

  private static List<Path> list(Path folder) throws IOException {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.sorted().toList();
    }
  }
}
