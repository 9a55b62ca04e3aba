package org.pybridge.internal.adapters.jdbc;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.sql.SQLException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import org.pybridge.internal.Mask;

/** Masks a driver's exceptions, which Java code that uses a {@code JdbcSource} may log. */
final class Masking {
  private final Mask mask;

  /** Takes all that the driver is given: the URL, properties, query and partitions. */
  Masking(Object... given) {
    mask = new Mask(List.of(given), List.of());
  }

  /** Returns the throwable if it shows no secret, and otherwise a masked copy of all its chain. */
  Throwable mask(Throwable thrown) {
    StringWriter shown = new StringWriter();
    PrintWriter printer = new PrintWriter(shown);
    for (Throwable part : thrown instanceof SQLException chain ? chain : List.of(thrown)) {
      part.printStackTrace(printer);
    }
    return !mask(shown.toString()).contentEquals(shown.getBuffer())
        ? copy(thrown, Collections.newSetFromMap(new IdentityHashMap<>()))
        : thrown;
  }

  String mask(String shown) {
    return mask.apply(shown);
  }

  private SQLException copy(Throwable thrown, Set<Throwable> seen) {
    seen.add(thrown);
    String text = mask(thrown.toString());
    SQLException copy =
        thrown instanceof SQLException original
            ? new SQLException(text, original.getSQLState(), original.getErrorCode())
            : new SQLException(text);
    copy.setStackTrace(thrown.getStackTrace());
    if (thrown.getCause() != null && !seen.contains(thrown.getCause())) {
      copy.initCause(copy(thrown.getCause(), seen));
    }
    for (Throwable suppressed : thrown.getSuppressed()) {
      if (!seen.contains(suppressed)) {
        copy.addSuppressed(copy(suppressed, seen));
      }
    }
    return copy;
  }
}
