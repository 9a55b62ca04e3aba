package org.pybridge.internal.python;

import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.pybridge.internal.source.Libraries;

/** A request to Python for one pinned set of jars, which it fetches at first use. */
public final class PythonJars {
  private final String name;
  private final List<URI> jars = new ArrayList<>();
  private String failure;

  private PythonJars(String name) {
    this.name = name;
  }

  /** From now on, {@link Libraries} gets its jars from Python. */
  public static void install(Consumer<PythonJars> python) {
    Libraries.provide(
        name -> {
          PythonJars request = new PythonJars(name);
          Gate.require(() -> python.accept(request));
          if (request.failure != null) {
            throw new IllegalStateException(request.failure);
          }
          return request.jars;
        });
  }

  public String name() {
    return name;
  }

  public void add(String uri) {
    jars.add(URI.create(uri));
  }

  public void fail(String message) {
    failure = message;
  }
}
