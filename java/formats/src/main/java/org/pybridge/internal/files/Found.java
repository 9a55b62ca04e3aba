package org.pybridge.internal.files;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Some files: where each is in a tree, and the way to its bytes, which may be a copy's. */
public record Found(Tree tree, List<Path> paths, List<InputFile> inputs) {
  /** Files of this machine, as they are now. */
  public static Found onDisk(List<Path> paths) throws IOException {
    List<InputFile> inputs = new ArrayList<>();
    for (Path path : paths) {
      inputs.add(new LocalFile(path));
    }
    return new Found(Tree.DISK, paths, inputs);
  }
}
