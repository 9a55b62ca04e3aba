package org.pybridge.internal.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What is around some files, by which they are judged: this machine's folders, or a bucket's
 * listing. The object {@code s3://lake/a} has the path {@code /s3:/lake/a}.
 */
public interface Tree {
  Pattern SCHEME = Pattern.compile("(?<![^\\s(])/([a-z0-9]+):/(?!/)");

  Tree DISK =
      new Tree() {
        @Override
        public boolean isFile(Path path) {
          return Files.isRegularFile(path);
        }

        @Override
        public boolean isFolder(Path path) {
          return Files.isDirectory(path);
        }

        @Override
        public List<Path> list(Path folder) throws IOException {
          try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted().toList();
          }
        }

        @Override
        public long size(Path file) throws IOException {
          return Files.size(file);
        }

        @Override
        public String text(Path file) throws IOException {
          return new String(Files.readAllBytes(file), UTF_8);
        }

        @Override
        public Path real(Path path) throws IOException {
          return path.toRealPath();
        }
      };

  /** Turns the paths of objects within a message into their URLs. */
  static String withUrls(Object message) {
    return SCHEME
        .matcher(message.toString())
        .replaceAll(found -> found.group(1).equals("file") ? "file:///" : "$1://");
  }

  boolean isFile(Path path);

  boolean isFolder(Path path);

  /** Sorted. */
  List<Path> list(Path folder) throws IOException;

  long size(Path file) throws IOException;

  String text(Path file) throws IOException;

  /** The path with no links. */
  default Path real(Path path) throws IOException {
    return path;
  }
}
