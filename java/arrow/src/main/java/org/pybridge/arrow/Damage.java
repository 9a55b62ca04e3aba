package org.pybridge.arrow;

/** What a check found wrong with a file's bytes. {@link IpcFile#damaged} adds the file's name. */
final class Damage extends RuntimeException {
  private static final long serialVersionUID = 1;

  Damage(String finding) {
    super(finding);
  }

  Damage(String finding, Throwable cause) {
    super(finding, cause);
  }
}
