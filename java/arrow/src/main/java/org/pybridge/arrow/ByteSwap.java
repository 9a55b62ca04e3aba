package org.pybridge.arrow;

import java.util.List;
import org.apache.arrow.memory.ArrowBuf;

/** Gives an array's buffers the other byte order, in place. They need not have been checked. */
final class ByteSwap {
  private ByteSwap() {}

  static void apply(Layout layout, List<ArrowBuf> buffers) {
    if (layout.kind() == Layout.Kind.BITS || layout.kind() == Layout.Kind.FIXED_LISTS) {
      return;
    }
    ArrowBuf buffer = buffers.get(1);
    int width = layout.width();
    for (long at = 0; at + width <= buffer.capacity(); at += width) {
      if (layout.kind() != Layout.Kind.VIEWS) {
        reverse(buffer, at, width);
        continue;
      }
      // A view is a length, and then text, or four bytes of text, a buffer's number and an offset.
      reverse(buffer, at, Integer.BYTES);
      if (buffer.getInt(at) > MessageCheck.INLINE) {
        reverse(buffer, at + 8, Integer.BYTES);
        reverse(buffer, at + 12, Integer.BYTES);
      }
    }
  }

  private static void reverse(ArrowBuf buffer, long at, int bytes) {
    for (long low = at, high = at + bytes - 1; low < high; low++, high--) {
      byte kept = buffer.getByte(low);
      buffer.setByte(low, buffer.getByte(high));
      buffer.setByte(high, kept);
    }
  }
}
