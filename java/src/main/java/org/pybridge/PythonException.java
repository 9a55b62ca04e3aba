package org.pybridge;

import org.pybridge.internal.Janitor;

/** A Python exception on its way through Java. Its message is the traceback. */
final class PythonException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final long key;

  PythonException(String traceback, long key) {
    super(traceback);
    this.key = key;
    Janitor.whenUnreachable(this, () -> Loans.giveBack(key));
  }

  /** Where Python keeps the original for as long as this one is reachable. */
  public long key() {
    return key;
  }
}
