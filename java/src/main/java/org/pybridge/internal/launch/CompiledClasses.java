package org.pybridge.internal.launch;

import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.Map;

/**
 * Freshly compiled classes. They win over classes of the same name on the class path, and the files
 * beside their sources are their resources.
 */
final class CompiledClasses extends URLClassLoader {
  private final Map<String, byte[]> classes;

  CompiledClasses(Map<String, byte[]> classes, Path root, ClassLoader parent)
      throws MalformedURLException {
    super(new URL[] {root.toUri().toURL()}, parent);
    this.classes = classes;
  }

  synchronized Class<?> define(String name) {
    Class<?> loaded = findLoadedClass(name);
    byte[] bytes = classes.get(name);
    return loaded != null ? loaded : defineClass(name, bytes, 0, bytes.length);
  }

  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    return classes.containsKey(name) ? define(name) : super.loadClass(name, resolve);
  }
}
