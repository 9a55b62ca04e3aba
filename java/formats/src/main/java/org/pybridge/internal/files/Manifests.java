package org.pybridge.internal.files;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.pybridge.internal.manifest.Manifest;

/**
 * Refuses files that Spark wrote unless their whole folder matches its manifest. A caller may read
 * only some of them, but the others must be there, or a glob would hide their loss.
 */
public final class Manifests {
  /**
   * What a file says of itself.
   *
   * @param write the id of its write, or null if it is not from Spark
   */
  public record Claimed(Path path, String write, long rows) {}

  private Manifests() {}

  public static void check(Tree tree, List<Claimed> files) throws IOException {
    Map<Path, List<Claimed>> byFolder = new TreeMap<>();
    for (Claimed file : files) {
      Path folder = file.path().toAbsolutePath().getParent();
      byFolder.computeIfAbsent(folder, key -> new ArrayList<>()).add(file);
    }
    for (var group : byFolder.entrySet()) {
      Path folder = group.getKey();
      if (tree.isFile(folder.resolve(Manifest.FILE_NAME))) {
        check(tree, folder, group.getValue());
        continue;
      }
      for (Claimed file : group.getValue()) {
        if (file.write() != null) {
          throw new IOException(
              "%s is from a Spark write, and its folder has no %s: the job failed or is still running, or the copy is partial. Write it again, or copy the whole folder."
                  .formatted(file.path(), Manifest.FILE_NAME));
        }
      }
    }
    checkDistinct(files);
  }

  /** Each file matches its manifest by now, so its write and its name identify its rows. */
  private static void checkDistinct(List<Claimed> files) throws IOException {
    Map<String, Path> seen = new HashMap<>();
    for (Claimed file : files) {
      String key = file.write() + "/" + file.path().getFileName();
      Path twin = file.write() == null ? null : seen.putIfAbsent(key, file.path());
      if (twin != null) {
        throw new IOException(
            "%s and %s are copies of one file from a Spark write, which would repeat its rows. Remove one copy, or name only the other."
                .formatted(twin, file.path()));
      }
    }
  }

  private static void check(Tree tree, Path folder, List<Claimed> files) throws IOException {
    String label = folder.toString();
    Manifest manifest = Manifest.parse(tree.text(folder.resolve(Manifest.FILE_NAME)), label);
    Map<String, Long> sizes = new HashMap<>();
    for (Path entry : tree.list(folder)) {
      if (entry.toString().endsWith(".arrow")) {
        sizes.put(entry.getFileName().toString(), tree.size(entry));
      }
    }
    manifest.check(sizes, label);
    Map<String, Manifest.Entry> listed = new HashMap<>();
    manifest.entries().forEach(entry -> listed.put(entry.name(), entry));
    for (Claimed file : files) {
      String name = file.path().getFileName().toString();
      Manifest.Entry entry = listed.get(name);
      if (entry == null) {
        throw Manifest.unlisted(label, name);
      } else if (!entry.write().equals(file.write())) {
        throw Manifest.mismatch(label, name, "is not from the write " + entry.write());
      } else if (entry.rows() != file.rows()) {
        String how = "has " + file.rows() + " rows in place of " + entry.rows();
        throw Manifest.mismatch(label, name, how);
      }
    }
  }
}
