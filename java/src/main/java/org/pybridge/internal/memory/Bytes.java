package org.pybridge.internal.memory;

import java.util.Locale;

/** Byte counts as messages give them. */
public final class Bytes {
  private static final String[] UNITS = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};

  private Bytes() {}

  public static String format(long bytes) {
    if (bytes < 1024) {
      return bytes + " B";
    }
    int unit = (63 - Long.numberOfLeadingZeros(bytes)) / 10;
    String number = String.format(Locale.ROOT, "%.1f", (double) bytes / (1L << (10 * unit)));
    return number.replace(".0", "") + " " + UNITS[unit - 1];
  }
}
