package org.pybridge;

/** An error of the loader's own, which Python raises as one of its types with just the message. */
final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Python maps these by name. */
  enum Kind {
    MEMORY_LIMIT,
    SHARDING,
    STATE
  }

  final Kind kind;

  Refusal(Kind kind, String message) {
    super(message);
    this.kind = kind;
  }
}
