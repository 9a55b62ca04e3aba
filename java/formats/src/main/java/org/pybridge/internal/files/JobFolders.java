package org.pybridge.internal.files;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.pybridge.internal.column.DataException;

/** Refuses the folder of a Hadoop or Spark job whose files are not just those that it committed. */
record JobFolders(Tree tree) {
  void check(List<Path> files, List<Path> whole) throws IOException {
    Map<Path, Set<Path>> byRoot = new LinkedHashMap<>();
    Set<Path> folders = new LinkedHashSet<>(whole);
    for (Path file : files) {
      byRoot.computeIfAbsent(sinkOrRootOf(file), root -> new TreeSet<>()).add(file);
      folders.add(file.getParent());
    }
    folders.addAll(byRoot.keySet());
    for (Path folder : folders) {
      checkCommitted(folder);
      if (tree.isFolder(folder.resolve("_spark_metadata"))) {
        checkSink(folder, byRoot.getOrDefault(folder, Set.of()), whole.contains(folder));
      }
    }
  }

  /** A stream may write into a folder that is itself named like a partition. */
  private Path sinkOrRootOf(Path file) {
    Path folder = file.getParent();
    while (Listing.isPartition(folder) && !tree.isFolder(folder.resolve("_spark_metadata"))) {
      folder = folder.getParent();
    }
    return folder;
  }

  private void checkCommitted(Path folder) throws IOException {
    Path temporary = folder.resolve("_temporary");
    if (tree.isFolder(temporary)
        && !tree.isFile(folder.resolve("_SUCCESS"))
        && hasFile(temporary)) {
      throw new DataException(
          "%s has data in _temporary and no _SUCCESS, so the job that writes there failed or is still running. Wait for it, or write it again. If no rows are missing, remove _temporary."
              .formatted(folder));
    }
  }

  private boolean hasFile(Path folder) throws IOException {
    for (Path entry : tree.list(folder)) {
      if (tree.isFolder(entry) ? hasFile(entry) : tree.isFile(entry)) {
        return true;
      }
    }
    return false;
  }

  /**
   * A stream that tries a batch again leaves the first files, and only its log tells them apart.
   */
  private void checkSink(Path root, Set<Path> files, boolean whole) throws IOException {
    Set<Path> logged = new TreeSet<>();
    for (Path log : tree.list(root.resolve("_spark_metadata"))) {
      if (log.getFileName().toString().matches("\\d+(\\.compact)?")) {
        // The first line is the version.
        tree.text(log).lines().skip(1).forEach(line -> note(line, log, root, logged));
      }
    }
    String remedy = "Read the folder with Spark and sources.spark(), or name its files in a list.";
    for (Path file : files) {
      if (!logged.contains(file)) {
        throw new DataException(
            "%s is not in its stream's _spark_metadata, so it is from a batch that failed or is still running, and would repeat rows. %s"
                .formatted(file, remedy));
      }
    }
    for (Path file : logged) {
      if (whole ? !files.contains(file) : !tree.isFile(file)) {
        throw new DataException(
            "%s is in its stream's _spark_metadata, and was not among the files. If the stream is running, make the source again. Otherwise restore it, or name the other files in a list."
                .formatted(file));
      }
    }
  }

  private static void note(String line, Path log, Path root, Set<Path> logged) {
    JsonNode entry = Json.parse(line);
    try {
      // The log has the place where the folder was written, which may not be this one.
      Path written = Path.of(URI.create(entry.path("path").textValue()).getPath());
      Path partitioned = Listing.abovePartitions(written.getParent()).relativize(written);
      Path inPlace = Listing.abovePartitions(root).resolve(partitioned);
      Path file = inPlace.startsWith(root) ? inPlace : root.resolve(partitioned);
      if ("delete".equals(entry.path("action").textValue())) {
        logged.remove(file);
      } else {
        logged.add(file);
      }
    } catch (RuntimeException e) {
      throw new DataException(
          "%s is not as Spark writes it (%s). Copy it again, or name the data files in a list."
              .formatted(log, e));
    }
  }
}
