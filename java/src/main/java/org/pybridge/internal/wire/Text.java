package org.pybridge.internal.wire;

import static org.pybridge.internal.Access.INSIDES;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.pybridge.DType;
import org.pybridge.Tensor;
import org.pybridge.internal.StringLists;
import org.pybridge.internal.Strings;
import org.pybridge.internal.TextRows;
import org.pybridge.internal.Utf8List;
import org.pybridge.internal.memory.Allocator;

/**
 * Strings as one {@code INT32} tensor: their number, each one's length or -1 for null, and then all
 * code points. Unlike UTF-8, that carries a lone surrogate unchanged. Lists of strings start with
 * their own number and lengths, and then have all their strings in that form.
 */
public final class Text {
  private Text() {}

  static Tensor encode(TextRows text, Allocator allocator) {
    if (!(text instanceof StringLists lists)) {
      return encode(new int[0], ((Strings) text).values(), allocator);
    }
    int rows = lists.values().size();
    int[] lengths = new int[rows + 1];
    Arrays.setAll(lengths, i -> i == 0 ? rows : lists.length(i - 1));
    return encode(lengths, lists.items(), allocator);
  }

  private static Tensor encode(int[] prefix, List<String> strings, Allocator allocator) {
    int[] header = new int[strings.size() + 1];
    header[0] = strings.size();
    long total = (long) prefix.length + header.length;
    int longest = 0;
    for (int i = 0; i < strings.size(); i++) {
      header[i + 1] = length(strings, i);
      total += Math.max(header[i + 1], 0);
      longest = Math.max(longest, header[i + 1]);
    }
    int[] points = new int[longest];
    Tensor tensor =
        INSIDES.newTensor(
            DType.INT32, new long[] {total}, total, allocator.allocate(total * Integer.BYTES));
    tensor.put(0, prefix);
    tensor.put(prefix.length, header);
    long at = (long) prefix.length + header.length;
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
    return decode(words(tensor), 0);
  }

  public static List<List<String>> decodeLists(Tensor tensor) {
    int[] words = words(tensor);
    List<String> items = decode(words, words[0] + 1);
    List<List<String>> rows = new ArrayList<>();
    for (int i = 1, at = 0; i <= words[0]; i++) {
      rows.add(words[i] < 0 ? null : items.subList(at, at + words[i]));
      at += Math.max(words[i], 0);
    }
    return rows;
  }

  private static int[] words(Tensor tensor) {
    int[] words = new int[Math.toIntExact(tensor.numel())];
    tensor.get(0, words);
    return words;
  }

  private static List<String> decode(int[] words, int from) {
    List<String> strings = new ArrayList<>();
    int end = from + 1 + words[from];
    for (int i = from + 1, at = end; i < end; i++) {
      strings.add(words[i] < 0 ? null : new String(words, at, words[i]));
      at += Math.max(words[i], 0);
    }
    return strings;
  }
}
