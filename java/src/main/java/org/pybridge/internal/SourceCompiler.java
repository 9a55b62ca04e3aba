package org.pybridge.internal;

import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.util.JavacTask;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.StringWriter;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;

/** Compiles a source file, and the siblings that it uses, in memory and into a new class loader. */
public final class SourceCompiler {
  private static final List<String> OPTIONS =
      List.of("-g", "-parameters", "-proc:none", "-Xprefer:source", "-implicit:class");

  private SourceCompiler() {}

  /**
   * Returns the class named like the file.
   *
   * @throws IllegalArgumentException with javac's text, if the file does not compile
   */
  public static Class<?> compile(String fileName, String[] classPath, ClassLoader parent)
      throws IOException {
    Path file = Path.of(fileName);
    JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
    try (StandardJavaFileManager standard =
        javac.getStandardFileManager(null, Locale.ROOT, StandardCharsets.UTF_8)) {
      Iterable<? extends JavaFileObject> units = standard.getJavaFileObjects(file);
      String packageName = packageOf(javac, standard, units);
      Path root = sourceRoot(file.getParent(), packageName);
      standard.setLocationFromPaths(StandardLocation.SOURCE_PATH, List.of(root));
      InMemory files = new InMemory(standard, file.getParent(), packageName);
      standard.setLocationFromPaths(
          StandardLocation.CLASS_PATH, Stream.of(classPath).map(Path::of).toList());
      StringWriter output = new StringWriter();
      if (!javac.getTask(output, files, null, OPTIONS, null, units).call()) {
        throw new IllegalArgumentException(file + " does not compile:\n" + output);
      }
      String name = qualified(packageName, file);
      Map<String, byte[]> classes = new HashMap<>();
      files.classes.forEach((key, bytes) -> classes.put(key, bytes.toByteArray()));
      if (!classes.containsKey(name)) {
        throw new IllegalArgumentException(
            file + " declares no class " + name + ". Name the file after the source's class.");
      }
      return new CompiledClasses(classes, root, parent).define(name);
    }
  }

  private static String packageOf(
      JavaCompiler javac, StandardJavaFileManager files, Iterable<? extends JavaFileObject> units)
      throws IOException {
    JavacTask parser =
        (JavacTask) javac.getTask(new StringWriter(), files, null, OPTIONS, null, units);
    CompilationUnitTree unit = parser.parse().iterator().next();
    return unit.getPackageName() == null ? "" : unit.getPackageName().toString();
  }

  /** The folder above the package's folders, or the file's own where it is not laid out so. */
  private static Path sourceRoot(Path folder, String packageName) {
    Path nested = Path.of(packageName.replace('.', '/'));
    if (packageName.isEmpty() || !folder.endsWith(nested)) {
      return folder;
    }
    Path root = folder;
    for (int i = 0; i < nested.getNameCount(); i++) {
      root = root.getParent();
    }
    return root;
  }

  private static String qualified(String packageName, Path file) {
    String simple = file.getFileName().toString().replaceFirst("\\.java$", "");
    return packageName.isEmpty() ? simple : packageName + "." + simple;
  }

  /** Keeps class files in memory, and counts the file's siblings into its package. */
  private static final class InMemory extends ForwardingJavaFileManager<StandardJavaFileManager> {
    final Map<String, ByteArrayOutputStream> classes = new HashMap<>();
    private final Map<JavaFileObject, String> siblings = new HashMap<>();
    private final String packageName;

    InMemory(StandardJavaFileManager standard, Path folder, String packageName) throws IOException {
      super(standard);
      this.packageName = packageName;
      try (Stream<Path> entries = Files.list(folder)) {
        for (Path path : entries.filter(p -> p.toString().endsWith(".java")).toList()) {
          for (JavaFileObject sibling : standard.getJavaFileObjects(path)) {
            siblings.put(sibling, qualified(packageName, path));
          }
        }
      }
    }

    @Override
    public Iterable<JavaFileObject> list(
        Location location, String name, Set<JavaFileObject.Kind> kinds, boolean recurse)
        throws IOException {
      return location == StandardLocation.SOURCE_PATH && name.equals(packageName)
          ? siblings.keySet()
          : super.list(location, name, kinds, recurse);
    }

    @Override
    public String inferBinaryName(Location location, JavaFileObject file) {
      return siblings.containsKey(file)
          ? siblings.get(file)
          : super.inferBinaryName(location, file);
    }

    @Override
    public JavaFileObject getJavaFileForOutput(
        Location location, String name, JavaFileObject.Kind kind, FileObject sibling) {
      return new SimpleJavaFileObject(URI.create("memory:///class"), kind) {
        @Override
        public OutputStream openOutputStream() {
          return classes.computeIfAbsent(name, key -> new ByteArrayOutputStream());
        }
      };
    }
  }
}
