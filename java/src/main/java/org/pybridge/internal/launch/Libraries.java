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
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.pybridge.internal.Causes;
import org.pybridge.internal.dataset.Dataset;

/**
 * Finds the insides of a public source that stands on third-party jars.
 *
 * <p>Under Python those jars are pinned, and each set has a class loader that sees only them, the
 * JDK and the core. So no version on the user's class path clashes, and only types of the JDK and
 * the core may pass between a public class and its insides. In a plain JVM project the jars are
 * ordinary dependencies.
 */
public final class Libraries {
  private static final Map<String, ClassLoader> LOADERS = new ConcurrentHashMap<>();

  private Libraries() {}

  /** Takes the URIs of a set's jars, after that of pybridge's own jar that uses them. */
  public static void provide(String set, String[] jars) {
    LOADERS.put(set, new Isolated(set, Stream.of(jars).map(Libraries::toUrl).toArray(URL[]::new)));
  }

  /**
   * Returns an internal class.
   *
   * @param face the public class, whose jar has the internal one too
   * @param set the name of the pinned jars, or null for those beside the face
   */
  public static Class<?> find(Class<?> face, String set, String name) {
    try {
      boolean ordinary = set == null || !LOADERS.containsKey(set);
      return Class.forName(name, false, ordinary ? face.getClassLoader() : LOADERS.get(set));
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
  public static Object construct(Class<?> face, String set, String name, Object... arguments) {
    try {
      return find(face, set, name).getConstructors()[0].newInstance(arguments);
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
      Class<?> face, String set, String name, List<Path> paths, List<String> columns) {
    List<String> names = columns == null ? null : List.copyOf(columns);
    return (Dataset) construct(face, set, name, List.copyOf(paths), names);
  }

  private static URL toUrl(String jar) {
    try {
      return URI.create(jar).toURL();
    } catch (MalformedURLException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static final class Isolated extends URLClassLoader {
    static {
      registerAsParallelCapable();
    }

    Isolated(String set, URL[] jars) {
      super("pybridge-" + set, jars, getPlatformClassLoader());
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
      boolean own =
          !name.startsWith("org.pybridge.")
              || (name.startsWith("org.pybridge.internal.")
                  && findResource(name.replace('.', '/') + ".class") != null);
      return own ? super.findClass(name) : Libraries.class.getClassLoader().loadClass(name);
    }
  }
}
