package org.pybridge.internal.launch;

import java.io.IOException;
import java.lang.ref.SoftReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.pybridge.internal.launch.SourceTree.Output;

/**
 * Classes from the {@code .java} files under one folder. They win over those on the class path, and
 * the files beside them are resources.
 *
 * <p>Objects pass only between classes of one class loader, and so a <em>shared</em> compilation
 * joins an earlier one's. Any other, that of a source with no map or filter, gets a new class
 * loader and so static fields of its own, unless a shared one has some of its classes. Nothing
 * joins a class loader once one of its files has changed.
 */
final class CompiledClasses extends URLClassLoader {
  /**
   * For each folder, the latest first. There are several where files declare the same name. The
   * static fields of one that is not shared must not fill the heap after its loader has gone.
   */
  private static final Map<Path, List<SoftReference<CompiledClasses>>> OPEN = new HashMap<>();

  /** Those among them that are shared, whose static fields must last. */
  private static final Set<CompiledClasses> SHARED = new HashSet<>();

  private final Map<String, Output> classes = new ConcurrentHashMap<>();

  /** The classes that those refer to on the class path. */
  private final Set<String> borrowed = new HashSet<>();

  private CompiledClasses(Path root, ClassLoader parent) throws IOException {
    super(new URL[] {root.toUri().toURL()}, parent);
  }

  /** Returns a class loader that has these classes, or earlier ones from the same text. */
  static synchronized ClassLoader loaderFor(
      Path root, Map<String, Output> compiled, ClassLoader parent, boolean shared)
      throws IOException {
    Set<String> borrowed = new HashSet<>();
    for (Output output : compiled.values()) {
      borrowed.addAll(ClassFolders.references(output.bytes().toByteArray()));
    }
    borrowed.removeAll(compiled.keySet());
    ClassFolders.checkUnchanged(borrowed, parent);

    List<CompiledClasses> open = new ArrayList<>();
    for (SoftReference<CompiledClasses> reference : OPEN.getOrDefault(root, List.of())) {
      CompiledClasses earlier = reference.get();
      if (earlier != null && !earlier.isStale()) {
        open.add(earlier);
      } else {
        SHARED.remove(earlier);
      }
    }
    CompiledClasses chosen = null;
    for (CompiledClasses earlier : open) {
      if (earlier.getParent().equals(parent)
          && earlier.admits(compiled, borrowed)
          && earlier.rank(compiled, shared)
              > (chosen == null ? 0 : chosen.rank(compiled, shared))) {
        chosen = earlier;
      }
    }
    if (chosen == null) {
      open.removeIf(
          earlier ->
              !SHARED.contains(earlier) && earlier.classes.keySet().equals(compiled.keySet()));
      chosen = new CompiledClasses(root, parent);
      open.add(0, chosen);
    }
    compiled.forEach(chosen.classes::putIfAbsent);
    chosen.borrowed.addAll(borrowed);
    if (shared) {
      SHARED.add(chosen);
    }
    OPEN.put(root, open.stream().map(SoftReference::new).toList());
    return chosen;
  }

  /** How well it suits a compilation that it admits: 0 for not at all. */
  private int rank(Map<String, Output> compiled, boolean sharing) {
    boolean shared = SHARED.contains(this);
    boolean overlaps = !Collections.disjoint(classes.keySet(), compiled.keySet());
    if (overlaps) {
      return shared ? 3 : sharing ? 2 : 0;
    }
    // A later file may use the classes of both.
    return shared && sharing ? 1 : 0;
  }

  private boolean isStale() {
    return classes.values().stream()
        .map(Output::unit)
        .distinct()
        .anyMatch(SourceTree.Unit::hasChanged);
  }

  /** Whether each name means the same class here as in that compilation. */
  private boolean admits(Map<String, Output> compiled, Set<String> itsBorrowed) {
    for (Map.Entry<String, Output> entry : compiled.entrySet()) {
      Output own = classes.get(entry.getKey());
      if (own != null && !own.unit().path.equals(entry.getValue().unit().path)) {
        return false;
      }
    }
    return Collections.disjoint(borrowed, compiled.keySet())
        && Collections.disjoint(itsBorrowed, classes.keySet());
  }

  @Override
  protected synchronized Class<?> loadClass(String name, boolean resolve)
      throws ClassNotFoundException {
    Output output = classes.get(name);
    if (output == null || findLoadedClass(name) != null) {
      return super.loadClass(name, resolve);
    }
    byte[] bytes = output.bytes().toByteArray();
    return defineClass(name, bytes, 0, bytes.length);
  }
}
