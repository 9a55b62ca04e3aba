package org.pybridge.internal.launch;

import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import javax.annotation.processing.Processor;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;
import org.pybridge.internal.launch.SourceTree.Unit;

/**
 * Compiles a source file, and the siblings that it uses, in memory.
 *
 * @param shared see {@link CompiledClasses}
 */
public record SourceCompiler(JavaCompiler javac, Path file, ClassLoader parent, boolean shared) {
  private static final List<String> OPTIONS =
      List.of("-g", "-parameters", "-Xprefer:source", "-implicit:class");
  private static final List<String> WITH_NO_PROCESSOR =
      Stream.concat(OPTIONS.stream(), Stream.of("-proc:none")).toList();
  private static final String LOMBOK = "lombok.launch.AnnotationProcessorHider$AnnotationProcessor";

  /**
   * Returns the class named like the file.
   *
   * @throws IllegalArgumentException with javac's text, if the file does not compile
   */
  public static Class<?> compile(
      String fileName, String[] classPath, ClassLoader parent, boolean shared)
      throws IOException, ClassNotFoundException {
    Path file = Path.of(fileName);
    JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
    try (StandardJavaFileManager standard = javac.getStandardFileManager(null, Locale.ROOT, null)) {
      standard.setLocationFromPaths(
          StandardLocation.CLASS_PATH, Stream.of(classPath).map(Path::of).toList());
      return new SourceCompiler(javac, file, parent, shared).compile(standard);
    }
  }

  private Class<?> compile(StandardJavaFileManager standard)
      throws IOException, ClassNotFoundException {
    String packageName = packageName(standard);
    Unit main = new Unit(file, packageName);
    Map<Path, Unit> named = new LinkedHashMap<>(Map.of(file, main));
    boolean lombok = false;
    while (true) {
      SourceTree tree = new SourceTree(standard, file.getParent(), packageName);
      StringWriter output = new StringWriter();
      boolean compiled = run(tree, named.values(), lombok, output);
      // Lombok processes only files passed to javac, and only compiling shows which siblings are
      // used.
      // A compilation that succeeds without it proves nothing: @ToString would just be ignored.
      boolean again = !lombok && needsLombok(main);
      for (Unit unit : tree.used()) {
        again |= needsLombok(unit) && named.putIfAbsent(unit.path, unit) == null;
      }
      if (!again) {
        if (!compiled) {
          throw new IllegalArgumentException(file + " does not compile:\n" + output);
        }
        return define(main.className, tree);
      }
      lombok = true;
    }
  }

  private String packageName(StandardJavaFileManager standard) throws IOException {
    List<Unit> units = List.of(new Unit(file, ""));
    JavacTask parser =
        (JavacTask)
            javac.getTask(new StringWriter(), standard, null, WITH_NO_PROCESSOR, null, units);
    CompilationUnitTree unit = parser.parse().iterator().next();
    return unit.getPackageName() == null ? "" : unit.getPackageName().toString();
  }

  private boolean needsLombok(Unit unit) {
    return unit.mentions("lombok") && parent.getResource(ClassFinder.fileOf(LOMBOK)) != null;
  }

  private boolean run(
      SourceTree tree, Collection<Unit> units, boolean lombok, StringWriter output) {
    if (!lombok) {
      return javac.getTask(output, tree, null, WITH_NO_PROCESSOR, null, units).call();
    }
    JavaCompiler.CompilationTask task = javac.getTask(output, tree, null, OPTIONS, null, units);
    try {
      Class<? extends Processor> processor = parent.loadClass(LOMBOK).asSubclass(Processor.class);
      task.setProcessors(List.of(processor.getConstructor().newInstance()));
      return task.call();
    } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
      throw new IllegalArgumentException(
          String.format(
              "%s uses Lombok, which failed on Java %d (%s). Use a Lombok that supports this JDK "
                  + "and its options, or compile the source elsewhere and pass its class name.",
              file, Runtime.version().feature(), e),
          e);
    }
  }

  private Class<?> define(String name, SourceTree tree) throws IOException, ClassNotFoundException {
    if (!tree.written.containsKey(name)) {
      throw new IllegalArgumentException(
          file + " declares no class " + name + ". Name the file after the source's class.");
    }
    return CompiledClasses.loaderFor(tree.root(), tree.written, parent, shared).loadClass(name);
  }
}
