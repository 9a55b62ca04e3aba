package org.pybridge.internal.dealing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.Objects;

/** A file as it was at some moment. {@code key} tells it from another that takes its name. */
public record Stamp(Path path, long size, FileTime modified, Object key) {
  public static Stamp of(Path path) throws IOException {
    try {
      BasicFileAttributes now = Files.readAttributes(path, BasicFileAttributes.class);
      return new Stamp(path, now.size(), now.lastModifiedTime(), now.fileKey());
    } catch (NoSuchFileException e) {
      throw new IOException(path + " does not exist. Restore it, or leave it out.", e);
    }
  }

  public void checkSame() throws IOException {
    if (!equals(of(path))) {
      throw changed();
    }
  }

  /** Whether the file has been written to. One that was only removed or replaced has not. */
  public boolean wasWritten() {
    try {
      Stamp now = of(path);
      return Objects.equals(now.key, key) && !equals(now);
    } catch (IOException e) {
      return false;
    }
  }

  public IOException changed() {
    return new IOException(
        path
            + " has changed or was cut short while it was being read. Leave the files as they are"
            + " while a loader has them, and make a new one for new data.");
  }
}
