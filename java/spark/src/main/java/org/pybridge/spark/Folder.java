package org.pybridge.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.pybridge.internal.manifest.Manifest;

/** The folder of a write, on any of Hadoop's file systems. */
final class Folder {
  private final FileSystem system;
  private final Path path;

  Folder(String name, Configuration configuration) throws IOException {
    Path given = new Path(name);
    system = given.getFileSystem(configuration);
    path = system.makeQualified(given);
  }

  /**
   * Creates a file. A local one bypasses Hadoop, which would copy each byte twice to keep checksums
   * that no reader of these files looks at.
   */
  static OutputStream create(FileSystem system, Path path) throws IOException {
    if (!isLocal(system)) {
      return system.create(path);
    }
    File file = local(system.makeQualified(path));
    Files.createDirectories(file.getParentFile().toPath());
    return new FileOutputStream(file);
  }

  boolean exists() throws IOException {
    return system.exists(path);
  }

  /** The size of each entry, by name. */
  Map<String, Long> sizes() throws IOException {
    Map<String, Long> sizes = new HashMap<>();
    if (exists()) {
      for (FileStatus status : system.listStatus(path)) {
        sizes.put(status.getPath().getName(), status.getLen());
      }
    }
    return sizes;
  }

  /** Returns null if there is none. */
  Manifest manifest() throws IOException {
    try (InputStream in = system.open(new Path(path, Manifest.FILE_NAME))) {
      return Manifest.parse(new String(in.readAllBytes(), UTF_8), toString());
    } catch (FileNotFoundException e) {
      return null;
    }
  }

  /** Puts a whole manifest in place of any earlier one. */
  void publish(Manifest manifest) throws IOException {
    Path target = new Path(path, Manifest.FILE_NAME);
    Path draft = target.suffix(".new");
    try (OutputStream out = create(system, draft)) {
      out.write(manifest.text().getBytes(UTF_8));
    } catch (IOException e) {
      throw Errors.cannotWrite(draft, e);
    }
    // Hadoop's rename replaces no file. Until it is done, the folder reads as incomplete.
    boolean moved =
        isLocal(system)
            ? local(draft).renameTo(local(target))
            : (!system.exists(target) || system.delete(target, false))
                && system.rename(draft, target);
    if (!moved) {
      throw new IOException(
          "%s could not be renamed to %s. Check the folder's permissions, and write again."
              .formatted(draft, target));
    }
  }

  /** Deletes the files whose names end so. */
  void deleteAll(String suffix) throws IOException {
    for (String name : sizes().keySet()) {
      if (name.endsWith(suffix)) {
        system.delete(new Path(path, name), false);
      }
    }
  }

  @Override
  public String toString() {
    return path.toString();
  }

  private static boolean isLocal(FileSystem system) {
    return "file".equals(system.getUri().getScheme());
  }

  private static File local(Path path) {
    return new File(path.toUri().getPath());
  }
}
