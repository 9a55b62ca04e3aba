package org.pybridge.internal;

/**
 * An error of the loader's own, as opposed to a source's. Python raises it as the type that its
 * kind names, with the message and no Java trace.
 */
public final class LoaderException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Python maps these by name. */
  public enum Kind {
    DATA,
    MEMORY_LIMIT,
    ORDER,
    SHARDING,
    STATE,
    STORAGE
  }

  public final Kind kind;

  public LoaderException(Kind kind, String message) {
    super(message);
    this.kind = kind;
  }
}
