package org.pybridge.internal.launch;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.net.URLConnection;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import org.pybridge.internal.memory.Janitor;

/** Finds a source's class by name, without running its static initialiser. */
public final class ClassFinder {
  private ClassFinder() {}

  /**
   * Returns the class, or null. A nested class may be written with a dot.
   *
   * <p>The process has one class path, where the first entry wins. If that would give another class
   * than the one in this loader's {@code own} entries, those get a class loader of their own, so
   * that a loader never runs other code than it was given.
   *
   * @throws IllegalArgumentException if the JVM has an older form of the class, or of one it uses
   */
  public static Class<?> find(String name, String[] own, ClassLoader shared) throws IOException {
    URL[] urls = new URL[own.length];
    for (int i = 0; i < own.length; i++) {
      urls[i] = Path.of(own[i]).toUri().toURL();
    }
    for (String candidate = name; ; ) {
      try {
        if (isShadowed(candidate, urls, shared)) {
          return Class.forName(candidate, false, new OwnFirst(urls, shared));
        }
        Class<?> found = Class.forName(candidate, false, shared);
        ClassFolders.checkUnchanged(List.of(candidate), shared);
        return found;
      } catch (ClassNotFoundException e) {
        int dot = candidate.lastIndexOf('.');
        if (dot < 0) {
          return null;
        }
        candidate = candidate.substring(0, dot) + "$" + candidate.substring(dot + 1);
      }
    }
  }

  /** The class loader of a source's own entries, if this is one or descends from one; else null. */
  public static ClassLoader ownOf(ClassLoader loader) {
    return loader == null || loader instanceof OwnFirst ? loader : ownOf(loader.getParent());
  }

  /** Registers the JDBC drivers of jars that came after {@code DriverManager} looked for them. */
  public static void registerDrivers(ClassLoader loader) {
    if (ModuleLayer.boot().findModule("java.sql").isEmpty()) {
      return;
    }
    ServiceLoader<?> drivers = ServiceLoader.load(java.sql.Driver.class, loader);
    try {
      drivers.forEach(driver -> {}); // Each registers itself as it is loaded.
    } catch (ServiceConfigurationError | LinkageError e) {
      Janitor.report(e);
    }
  }

  private static boolean isShadowed(String name, URL[] own, ClassLoader shared) throws IOException {
    try (URLClassLoader alone = new URLClassLoader(own, null)) {
      URL mine = alone.findResource(fileOf(name));
      URL winner = shared.getResource(fileOf(name));
      return mine != null && winner != null && !Arrays.equals(read(mine), read(winner));
    }
  }

  /** The name of a class's file, as a resource. */
  static String fileOf(String name) {
    return name.replace('.', '/') + ".class";
  }

  static byte[] read(URL url) throws IOException {
    URLConnection connection = url.openConnection();
    connection.setUseCaches(false);
    try (InputStream in = connection.getInputStream()) {
      return in.readAllBytes();
    }
  }

  private static final class OwnFirst extends URLClassLoader {
    OwnFirst(URL[] urls, ClassLoader parent) {
      super(urls, parent);
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve)
        throws ClassNotFoundException {
      Class<?> loaded = findLoadedClass(name);
      if (loaded != null) {
        return loaded;
      }
      boolean mine =
          !name.startsWith("org.pybridge.")
              && findResource(fileOf(name)) != null
              && getPlatformClassLoader().getResource(fileOf(name)) == null;
      return mine ? findClass(name) : super.loadClass(name, resolve);
    }

    @Override
    public URL getResource(String name) {
      URL mine = findResource(name);
      return mine != null ? mine : super.getResource(name);
    }
  }
}
