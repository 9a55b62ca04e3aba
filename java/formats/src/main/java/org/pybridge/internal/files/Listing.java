package org.pybridge.internal.files;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.pybridge.internal.column.DataException;

/**
 * Finds the files behind some paths, and refuses those that would give wrong rows. Python finds its
 * own, since it fixes them before there is a JVM, and has them judged here.
 */
public final class Listing {
  private Listing() {}

  /** Returns absolute paths, in the order given, and sorted within a folder. */
  public static List<Path> filesOf(List<Path> paths) throws IOException {
    if (paths.isEmpty()) {
      throw new DataException("The list of paths is empty. Name a file, or a folder of them.");
    }
    List<Path> all = new ArrayList<>();
    for (Path path : paths) {
      List<Path> files = new ArrayList<>();
      List<Path> folders = new ArrayList<>();
      add(path.toAbsolutePath(), new HashSet<>(), files, folders);
      if (!folders.isEmpty()) {
        checkSearch(Tree.DISK, files, folders);
      }
      if (files.isEmpty()) {
        throw new DataException(
            "There is no data file at %s. Name a file, or a folder of them.".formatted(path));
      }
      all.addAll(files);
    }
    checkDistinct(Tree.DISK, all);
    return all;
  }

  /** For Python. Each search is the files and the folders that {@link #checkSearch} takes. */
  public static void judge(Tree tree, String[] files, String[][][] searches) throws IOException {
    for (String[][] search : searches) {
      checkSearch(tree, pathsOf(search[0]), pathsOf(search[1]));
    }
    checkDistinct(tree, pathsOf(files));
  }

  /** The innermost folder that is or holds each of these. */
  public static Path commonFolder(Collection<Path> folders) {
    Path root = folders.iterator().next();
    for (Path folder : folders) {
      while (!folder.startsWith(root)) {
        root = root.getParent();
      }
    }
    return root;
  }

  /** Whether it is named as Hive's {@code name=value} folders are. */
  public static boolean isPartition(Path folder) {
    return folder.getFileName() != null && folder.getFileName().toString().indexOf('=') > 0;
  }

  public static Path abovePartitions(Path folder) {
    return isPartition(folder) ? abovePartitions(folder.getParent()) : folder;
  }

  public static List<Path> pathsOf(String[] names) {
    return Stream.of(names).map(Path::of).toList();
  }

  /** Judges what one folder or glob gave. {@code folders} are those that were taken whole. */
  private static void checkSearch(Tree tree, List<Path> files, List<Path> folders)
      throws IOException {
    new HubFolders(tree).check(files, Set.copyOf(folders));
    new JobFolders(tree).check(files, folders);
  }

  /** Throws if a file is within a table of a format that deletes rows, however it was named. */
  public static void refuseTables(Tree tree, List<Path> files) throws IOException {
    Set<Path> folders = new HashSet<>();
    Map<Path, Path> realFolders = new HashMap<>();
    for (Path file : files) {
      // A link may lead into a table, or out of one.
      Path real = Files.isSymbolicLink(file) ? tree.real(file) : placeOf(tree, file, realFolders);
      for (Path name : List.of(real, file.normalize())) {
        for (Path above = name.getParent();
            above != null && folders.add(above);
            above = above.getParent()) {
          refuseTable(tree, above);
        }
      }
    }
  }

  private static void checkDistinct(Tree tree, List<Path> files) throws IOException {
    Map<Path, Path> realFolders = new HashMap<>();
    Map<Path, Path> places = new HashMap<>();
    for (Path file : files) {
      Path other = places.put(placeOf(tree, file, realFolders), file);
      if (other != null) {
        throw new DataException(
            "%s is named twice%s, which would repeat its rows. Name it once."
                .formatted(file, other.equals(file) ? "" : " (also as " + other + ")"));
      }
    }
  }

  /** A folder has other names through ".." and through links, such as "latest". */
  private static Path placeOf(Tree tree, Path file, Map<Path, Path> realFolders)
      throws IOException {
    if (!realFolders.containsKey(file.getParent())) {
      realFolders.put(file.getParent(), tree.real(file.getParent()));
    }
    return realFolders.get(file.getParent()).resolve(file.getFileName());
  }

  /** {@code above} has the real paths of the folders that are being searched. */
  private static void add(Path path, Set<Path> above, List<Path> files, List<Path> folders)
      throws IOException {
    if (Files.isRegularFile(path)) {
      files.add(path);
    } else if (Files.isDirectory(path)) {
      Path real = path.toRealPath();
      if (!above.add(real)) {
        return; // A link to a folder that holds it.
      }
      folders.add(path);
      for (Path entry : Tree.DISK.list(path)) {
        if (isData(entry)) {
          add(entry, above, files, folders);
        }
      }
      above.remove(real);
    } else {
      throw new DataException(path + " is missing, or is not a file. Restore it, or leave it out.");
    }
  }

  private static boolean isData(Path entry) {
    String name = entry.getFileName().toString();
    return !(name.startsWith(".")
        || (name.startsWith("_") && !name.contains("="))
        || (name.endsWith(".crc") && !Files.isDirectory(entry))
        || name.endsWith("_$folder$"));
  }

  private static void refuseTable(Tree tree, Path folder) throws IOException {
    String format = null;
    String remedy =
        "Pass its library's scan to sources.frame(), or read it with Spark and sources.spark()";
    if (tree.isFolder(folder.resolve("_delta_log"))) {
      format = "a Delta";
      remedy = "Read it with sources.delta()";
    } else if (tree.isFolder(folder.resolve(".hoodie"))) {
      format = "a Hudi";
    } else if (hasIcebergMetadata(tree, folder.resolve("metadata"))) {
      format = "an Iceberg";
    }
    if (format != null) {
      throw new DataException(
          "%s is %s table, whose files include deleted and replaced rows. %s."
              .formatted(folder, format, remedy));
    }
  }

  private static boolean hasIcebergMetadata(Tree tree, Path folder) throws IOException {
    try {
      return tree.isFolder(folder)
          && tree.list(folder).stream().anyMatch(one -> one.toString().contains(".metadata.json"));
    } catch (AccessDeniedException anothersFolder) {
      return false;
    }
  }
}
