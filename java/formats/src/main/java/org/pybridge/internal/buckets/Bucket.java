package org.pybridge.internal.buckets;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.pybridge.internal.files.Found;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.files.LocalFile;
import org.pybridge.internal.files.Tree;
import org.pybridge.internal.python.Stores;

/** The objects that one of Python's listings has, by that listing's number. */
public record Bucket(int listing) implements Tree {
  /**
   * The files of a description in Python.
   *
   * @param origin empty if they are on disk. Otherwise first the numbers of the listing and of its
   *     client, and then for each file either the path of its copy, or its size and tag
   */
  public static Found found(List<Path> paths, List<List<String>> origin) throws IOException {
    if (origin.isEmpty()) {
      return Found.onDisk(paths);
    }
    int client = Integer.parseInt(origin.get(0).get(1));
    List<InputFile> inputs = new ArrayList<>();
    for (List<String> own : origin.subList(1, origin.size())) {
      Path path = paths.get(inputs.size());
      inputs.add(
          own.size() == 1
              ? new LocalFile(Path.of(own.get(0)), Tree.withUrls(path) + " cached at " + own.get(0))
              : new RemoteFile(client, path, Long.parseLong(own.get(0)), own.get(1)));
    }
    return new Found(new Bucket(Integer.parseInt(origin.get(0).get(0))), paths, inputs);
  }

  @Override
  public boolean isFile(Path path) {
    return !Stores.ask(listing, "is_file", path).isEmpty();
  }

  @Override
  public boolean isFolder(Path path) {
    return !Stores.ask(listing, "is_folder", path).isEmpty();
  }

  @Override
  public List<Path> list(Path folder) {
    return Stores.ask(listing, "names", folder).stream().map(folder::resolve).sorted().toList();
  }

  @Override
  public long size(Path file) {
    return Long.parseLong(Stores.ask(listing, "size", file).get(0));
  }

  @Override
  public String text(Path file) {
    return String.join("\0", Stores.ask(listing, "text", file));
  }
}
