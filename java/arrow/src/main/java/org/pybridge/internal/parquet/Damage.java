package org.pybridge.internal.parquet;

import java.nio.file.Path;
import java.util.concurrent.CancellationException;
import org.pybridge.internal.Refusal;
import org.pybridge.internal.rows.BadData;

/** What a check found wrong with a file's bytes. Whoever knows the file makes it an error. */
final class Damage extends RuntimeException {
  private static final long serialVersionUID = 1;

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be one more jar.
  Damage(String finding, Object... values) {
    super(finding.formatted(values));
  }

  /**
   * Returns the error for what a check or a library threw, unless that is already one.
   *
   * @param where such as "in its footer"
   */
  static RuntimeException in(Path file, String where, Throwable thrown) {
    if (thrown instanceof Refusal
        || thrown instanceof BadData
        || thrown instanceof CancellationException) {
      return (RuntimeException) thrown;
    }
    String finding = thrown instanceof Damage ? thrown.getMessage() : thrown.toString();
    BadData error =
        new BadData(
            "%s cannot be read, %s: %s. Write or copy the file again, or leave it out."
                .formatted(file, where, finding));
    error.initCause(thrown);
    return error;
  }
}
