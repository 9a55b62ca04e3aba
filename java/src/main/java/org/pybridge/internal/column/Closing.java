package org.pybridge.internal.column;

import java.util.List;

/** Closes several things. */
public final class Closing {
  private Closing() {}

  /** Empties the list, the last first. The first failure is thrown, and later ones suppressed. */
  public static void all(List<? extends AutoCloseable> resources) throws Exception {
    while (!resources.isEmpty()) {
      try {
        resources.remove(resources.size() - 1).close();
      } catch (Exception | Error first) {
        try {
          all(resources);
        } catch (Exception | Error later) {
          if (later != first) {
            first.addSuppressed(later);
          }
        }
        throw first;
      }
    }
  }
}
