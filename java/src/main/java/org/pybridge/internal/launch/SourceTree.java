package org.pybridge.internal.launch;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;

/**
 * What one run of javac sees of the sources around a file, and the classes that it writes.
 *
 * <p>The file's siblings count as members of its package, whatever their folder is called. There is
 * no {@code module-info.java} in this view: a source runs on the class path, so it is compiled for
 * it.
 */
final class SourceTree extends ForwardingJavaFileManager<StandardJavaFileManager> {
  private static final Pattern SUFFIX = Pattern.compile("(?i)\\.java$");

  private final Path folder;
  private final String packageName;
  private final List<Unit> listed = new ArrayList<>();

  /** The classes that javac has written, by name. */
  final Map<String, Output> written = new HashMap<>();

  SourceTree(StandardJavaFileManager standard, Path folder, String packageName) throws IOException {
    super(standard);
    this.folder = folder;
    this.packageName = packageName;
    // With no source path at all, javac would look for sources on the class path.
    standard.setLocationFromPaths(StandardLocation.SOURCE_PATH, List.of());
  }

  /** The folder above the package's folders, or the file's own where it is not laid out so. */
  Path root() {
    Path nested = Path.of(packageName.replace('.', '/'));
    boolean laidOut = !packageName.isEmpty() && folder.endsWith(nested);
    return laidOut ? folder.resolve("../".repeat(nested.getNameCount())).normalize() : folder;
  }

  /** The files that javac has found and read by itself. */
  List<Unit> used() {
    return listed.stream().filter(unit -> unit.text != null).toList();
  }

  @Override
  public Iterable<JavaFileObject> list(
      Location location, String name, Set<JavaFileObject.Kind> kinds, boolean recurse)
      throws IOException {
    if (location != StandardLocation.SOURCE_PATH) {
      return super.list(location, name, kinds, recurse);
    }
    Path place = name.equals(packageName) ? folder : root().resolve(name.replace('.', '/'));
    if (!Files.isDirectory(place) || !Files.isReadable(place)) {
      return List.of();
    }
    try (Stream<Path> entries = Files.list(place)) {
      List<Unit> units =
          entries
              .filter(path -> SUFFIX.matcher(path.toString()).find() && Files.isRegularFile(path))
              .map(path -> new Unit(path, name))
              .toList();
      listed.addAll(units);
      return List.copyOf(units);
    }
  }

  @Override
  public String inferBinaryName(Location location, JavaFileObject file) {
    return file instanceof Unit unit ? unit.className : super.inferBinaryName(location, file);
  }

  @Override
  public JavaFileObject getJavaFileForOutput(
      Location location, String name, JavaFileObject.Kind kind, FileObject sibling) {
    return new SimpleJavaFileObject(URI.create("memory:///class"), kind) {
      @Override
      public OutputStream openOutputStream() {
        Output output = new Output((Unit) sibling, new ByteArrayOutputStream());
        written.put(name, output);
        return output.bytes();
      }
    };
  }

  /** A class, and the file that declares it. */
  record Output(Unit unit, ByteArrayOutputStream bytes) {}

  /** A source file, which is read when javac first needs it. */
  static final class Unit extends SimpleJavaFileObject {
    final Path path;
    final String className;
    private final String simpleName;
    private String text;

    Unit(Path path, String packageName) {
      super(path.toUri(), Kind.SOURCE);
      this.path = path;
      simpleName = SUFFIX.matcher(path.getFileName().toString()).replaceFirst("");
      className = packageName.isEmpty() ? simpleName : packageName + "." + simpleName;
    }

    @Override
    public String getCharContent(boolean ignoreEncodingErrors) throws IOException {
      try {
        text = text == null ? Files.readString(path) : text;
        // ASCII in UTF-16 or UTF-32 decodes too, with a NUL in its first two characters.
        if (text.lastIndexOf('\0', 1) >= 0) {
          throw new CharacterCodingException();
        }
        return text.startsWith("\uFEFF") ? text.substring(1) : text;
      } catch (CharacterCodingException e) {
        throw new IOException("it is not UTF-8. Save it as UTF-8, or convert it with iconv.", e);
      }
    }

    @Override
    public boolean isNameCompatible(String name, Kind kind) {
      return kind == Kind.SOURCE && name.equals(simpleName);
    }

    /** Whether the file no longer has the text that javac read. */
    boolean hasChanged() {
      try {
        return !Files.readString(path).equals(text);
      } catch (IOException gone) {
        return true;
      }
    }

    boolean mentions(String word) {
      return text != null && text.contains(word);
    }

    @Override
    public String toString() {
      return path.toString();
    }
  }
}
