package org.pybridge.internal.launch;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationTargetException;
import java.net.MalformedURLException;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.List;
import org.pybridge.internal.Causes;
import org.pybridge.internal.dataset.Dataset;

/**
 * Finds the insides of a public source that stands on third-party jars.
 *
 * <p>Under Python those jars are pinned, and have a class loader that sees only them, the JDK and
 * the core. So no version on the user's class path clashes, and only types of the JDK and the core
 * may pass between a public class and its insides. In a plain JVM project the jars are ordinary
 * dependencies.
 */
public final class Libraries {
  /** Null outside Python. */
  private static volatile ClassLoader pinned;

  private Libraries() {}

  /** Takes the URIs of the jars, after that of pybridge's own jar that uses them. */
  public static void provide(String[] jars) throws MalformedURLException {
    URL[] urls = new URL[jars.length];
    for (int i = 0; i < jars.length; i++) {
      urls[i] = URI.create(jars[i]).toURL();
    }
    pinned = new Isolated(urls);
  }

  /** Returns an internal class. {@code face} is a public class of the same jar. */
  public static Class<?> find(Class<?> face, String name) {
    try {
      return Class.forName(name, false, pinned == null ? face.getClassLoader() : pinned);
    } catch (ClassNotFoundException e) {
      throw new LinkageError(
          "The class path has another version of %s than this pybridge's. Take its jar off."
              .formatted(face.getName()),
          e);
    }
  }

  /**
   * Calls the one public constructor of the class that {@link #find} gives. An {@code IOException}
   * from it is thrown unchecked.
   */
  public static Object construct(Class<?> face, String name, Object... arguments) {
    try {
      return find(face, name).getConstructors()[0].newInstance(arguments);
    } catch (InvocationTargetException e) {
      Exception cause = Causes.of(e);
      if (cause instanceof IOException io) {
        throw new UncheckedIOException(io.getMessage(), io);
      }
      throw cause instanceof RuntimeException unchecked ? unchecked : new RuntimeException(cause);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(name + " cannot be constructed", e);
    }
  }

  /** As {@link #construct}, for the dataset of some files. Null {@code columns} are all. */
  public static Dataset dataset(
      Class<?> face, String name, List<Path> paths, List<String> columns) {
    List<String> names = columns == null ? null : List.copyOf(columns);
    return (Dataset) construct(face, name, List.copyOf(paths), names);
  }

  private static final class Isolated extends URLClassLoader {
    static {
      registerAsParallelCapable();
    }

    Isolated(URL[] jars) {
      super("pybridge-formats", jars, getPlatformClassLoader());
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
      boolean own =
          !name.startsWith("org.pybridge.")
              || (name.startsWith("org.pybridge.internal.")
                  && findResource(ClassFinder.fileOf(name)) != null);
      return own ? super.findClass(name) : Libraries.class.getClassLoader().loadClass(name);
    }
  }
}
