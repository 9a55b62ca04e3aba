package org.pybridge.internal.files;

import java.util.concurrent.CancellationException;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.column.DataException;

/** What a check found wrong with a file's bytes. Whoever knows the file makes it an error. */
public final class Damage extends RuntimeException {
  private static final long serialVersionUID = 1;

  public Damage(String finding) {
    super(finding);
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be one more jar.
  public Damage(String finding, Object... values) {
    super(finding.formatted(values));
  }

  public Damage(String finding, Throwable cause) {
    super(finding, cause);
  }

  public static Damage in(String column, String predicate) {
    return new Damage("the column \"" + column + "\" " + predicate);
  }

  /**
   * Returns the error for what a check or a library threw, unless that is already one.
   *
   * @param where such as "in its footer"
   */
  public static RuntimeException error(InputFile file, String where, Throwable thrown) {
    if (thrown instanceof LoaderException
        || thrown instanceof DataException
        || thrown instanceof CancellationException) {
      return (RuntimeException) thrown;
    }
    String finding = thrown instanceof Damage ? thrown.getMessage() : thrown.toString();
    DataException error =
        new DataException(
            "%s cannot be read, %s: %s. Write or copy the file again, or leave it out."
                .formatted(file, where, finding));
    error.initCause(thrown);
    return error;
  }
}
