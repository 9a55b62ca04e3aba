package org.pybridge.internal.files;

import static java.util.stream.Collectors.toMap;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.pybridge.internal.manifest.Manifest;

/**
 * Refuses files that Spark wrote unless their whole folder matches its manifest. A caller may read
 * only some of them, but the others must be there, or a glob would hide their loss.
 */
public final class Manifests {
  private final Tree tree;

  /** What each folder's manifest lists, by name; null for a folder that has none. */
  private final Map<Path, Map<String, Manifest.Entry>> folders = new HashMap<>();

  /** The files so far, by their write and their name, which identify their rows. */
  private final Map<String, Path> seen = new HashMap<>();

  public Manifests(Tree tree) {
    this.tree = tree;
  }

  /** Takes what the next file says of itself. {@code write} is null if it is not from Spark. */
  public void check(Path file, String write, long rows) throws IOException {
    Path folder = file.toAbsolutePath().getParent();
    if (!folders.containsKey(folder)) {
      folders.put(folder, tree.isFile(folder.resolve(Manifest.FILE_NAME)) ? read(folder) : null);
    }
    if (folders.get(folder) != null) {
      checkListed(file, folder, write, rows);
    } else if (write != null) {
      throw new IOException(
          "%s is from a Spark write, and its folder has no %s: the job failed or is still running, or the copy is partial. Write it again, or copy the whole folder."
              .formatted(file, Manifest.FILE_NAME));
    }
  }

  private void checkListed(Path file, Path folder, String write, long rows) throws IOException {
    String label = folder.toString();
    String name = file.getFileName().toString();
    Manifest.Entry entry = folders.get(folder).get(name);
    if (entry == null) {
      throw Manifest.unlisted(label, name);
    } else if (!entry.write().equals(write)) {
      throw Manifest.mismatch(label, name, "is not from the write " + entry.write());
    } else if (entry.rows() != rows) {
      throw Manifest.mismatch(label, name, "has " + rows + " rows in place of " + entry.rows());
    } else if (seen.putIfAbsent(write + "/" + name, file) != null) {
      throw new IOException(
          "%s and %s are copies of one file from a Spark write, which would repeat its rows. Remove one copy, or name only the other."
              .formatted(seen.get(write + "/" + name), file));
    }
  }

  private Map<String, Manifest.Entry> read(Path folder) throws IOException {
    String label = folder.toString();
    Manifest manifest = Manifest.parse(tree.text(folder.resolve(Manifest.FILE_NAME)), label);
    Map<String, Long> sizes = new HashMap<>();
    for (Path entry : tree.list(folder)) {
      if (entry.toString().endsWith(".arrow")) {
        sizes.put(entry.getFileName().toString(), tree.size(entry));
      }
    }
    manifest.check(sizes, label);
    return manifest.entries().stream().collect(toMap(Manifest.Entry::name, entry -> entry));
  }
}
