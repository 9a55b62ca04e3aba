package org.pybridge.internal.arrow;

/** What a check found wrong with some bytes. Whoever knows the file adds its name. */
public final class Damage extends RuntimeException {
  private static final long serialVersionUID = 1;

  public Damage(String finding) {
    super(finding);
  }

  public Damage(String finding, Throwable cause) {
    super(finding, cause);
  }

  public static Damage in(String column, String predicate) {
    return new Damage("the column \"" + column + "\" " + predicate);
  }
}
