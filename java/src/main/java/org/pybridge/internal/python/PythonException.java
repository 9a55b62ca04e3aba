package org.pybridge.internal.python;

import org.pybridge.internal.memory.Janitor;
import org.pybridge.internal.wire.Failure;

/** A Python exception on its way through Java. Its message is the traceback. */
public final class PythonException extends RuntimeException implements Failure.FromPython {
  private static final long serialVersionUID = 1;

  private final long key;

  PythonException(String traceback, long key) {
    super(traceback);
    this.key = key;
    Janitor.whenUnreachable(this, () -> Loans.giveBack(key));
  }

  /** The key under which Python keeps the original, for as long as this one is reachable. */
  @Override
  public long key() {
    return key;
  }
}
