package org.pybridge.internal.wire;

import static org.pybridge.internal.Access.INSIDES;

import java.util.ArrayList;
import java.util.List;
import org.pybridge.DType;
import org.pybridge.Tensor;
import org.pybridge.internal.Utf8List;
import org.pybridge.internal.memory.Allocator;

/**
 * Strings as one {@code INT32} tensor: their number, each one's length or -1 for null, and then all
 * code points. Unlike UTF-8, that carries a lone surrogate unchanged.
 */
public final class Text {
  private Text() {}

  static Tensor encode(List<String> strings, Allocator allocator) {
    int[] header = new int[strings.size() + 1];
    header[0] = strings.size();
    long total = header.length;
    int longest = 0;
    for (int i = 0; i < strings.size(); i++) {
      header[i + 1] = length(strings, i);
      total += Math.max(header[i + 1], 0);
      longest = Math.max(longest, header[i + 1]);
    }
    int[] points = new int[longest];
    Tensor tensor = INSIDES.allocate(allocator, DType.INT32, new long[] {total});
    tensor.put(0, header);
    long at = header.length;
    for (int i = 0; i < strings.size(); i++) {
      if (header[i + 1] > 0) {
        codePoints(strings, i, points);
        tensor.put(at, points, 0, header[i + 1]);
        at += header[i + 1];
      }
    }
    return tensor;
  }

  private static int length(List<String> strings, int index) {
    if (strings instanceof Utf8List encoded) {
      return encoded.length(index);
    }
    String string = strings.get(index);
    return string == null ? -1 : string.codePointCount(0, string.length());
  }

  private static void codePoints(List<String> strings, int index, int[] points) {
    if (strings instanceof Utf8List encoded) {
      encoded.codePoints(index, points);
      return;
    }
    String string = strings.get(index);
    for (int i = 0, count = 0; i < string.length(); i += Character.charCount(points[count++])) {
      points[count] = string.codePointAt(i);
    }
  }

  public static List<String> decode(Tensor tensor) {
    int[] words = new int[Math.toIntExact(tensor.numel())];
    tensor.get(0, words);
    List<String> strings = new ArrayList<>();
    for (int i = 1, at = words[0] + 1; i <= words[0]; i++) {
      strings.add(words[i] < 0 ? null : new String(words, at, words[i]));
      at += Math.max(words[i], 0);
    }
    return strings;
  }
}
