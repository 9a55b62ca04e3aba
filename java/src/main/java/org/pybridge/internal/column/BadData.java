package org.pybridge.internal.column;

/**
 * Data that cannot become the fields that were asked for. The message names the field and the row,
 * and gives the remedy. The stage adds the source's name, and Python shows no Java trace.
 */
public final class BadData extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  public BadData(String message) {
    super(message);
  }
}
