package org.pybridge.internal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Relative paths after Python's {@code os.chdir}. Java makes a path absolute in the folder that the
 * process had when the JVM started, whatever it is by now.
 */
public final class WorkingFolder {
  private static final String AT_START = System.getProperty("user.dir");

  /** Not absolute, not under {@code ~}, and with no scheme of its own such as {@code mem:}. */
  private static final String RELATIVE = "(?=[^/~:;?][^:;?]*(?:$|[;?]))";

  /** Each ends where an embedded database's relative path starts. */
  private static final List<Pattern> BEFORE_PATH =
      List.of(
          Pattern.compile("jdbc:sqlite:(?!.*mode=memory)(?:file:)?+(?=[^/:?])"),
          Pattern.compile("jdbc:duckdb:" + RELATIVE),
          Pattern.compile("jdbc:h2:(?:(?:async|file|nio|nioMapped|retry|split):)*(?=\\.\\.?/)"),
          Pattern.compile("jdbc:hsqldb:(?:file:)?" + RELATIVE),
          Pattern.compile("jdbc:derby:(?:directory:)?" + RELATIVE));

  private WorkingFolder() {}

  /** The process's working folder, where the system tells it. */
  public static String now() {
    try {
      return Files.readSymbolicLink(Path.of("/proc/self/cwd")).toString();
    } catch (IOException e) {
      return AT_START;
    }
  }

  /** Whether every Java API resolves relative paths against that folder. */
  public static boolean isJavas(String folder) {
    return folder.equals(AT_START) && folder.equals(now());
  }

  /** Makes the file of an embedded database absolute, and returns any other JDBC URL as it is. */
  public static String resolveUrl(String url, String folder) {
    if (hasOwnFolder(url)) {
      return url;
    }
    for (Pattern pattern : BEFORE_PATH) {
      Matcher start = pattern.matcher(url);
      if (start.lookingAt()) {
        return start.group() + prefix(start.group(), folder) + url.substring(start.end());
      }
    }
    return url;
  }

  private static boolean hasOwnFolder(String url) {
    return (url.startsWith("jdbc:derby:") && System.getProperty("derby.system.home") != null)
        || (url.startsWith("jdbc:h2:") && System.getProperty("h2.baseDir") != null);
  }

  private static String prefix(String scheme, String folder) {
    String prefix = folder.endsWith("/") ? folder : folder + "/";
    if (scheme.equals("jdbc:sqlite:file:")) {
      return prefix.replace("%", "%25").replace("?", "%3F").replace("#", "%23");
    }
    String separator = scheme.equals("jdbc:sqlite:") ? "?" : ";";
    if (!folder.contains(separator)) {
      return prefix;
    } else if (isJavas(folder)) {
      return "";
    }
    throw new IllegalArgumentException(
        "The %s URL is relative to the folder %s, whose %s the driver would take for the start of its options. Give an absolute path without one."
            .formatted(scheme, folder, separator));
  }
}
