package org.pybridge.internal.launch;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.URL;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.zip.CRC32;

/**
 * Refuses a source that uses a class file which has changed since an earlier source used it: the
 * JVM would keep the class that it has loaded. Python checks jars, each as a whole.
 *
 * <p>A folder may be a whole project with its data, so it is not listed. The classes are found by
 * following what each one refers to.
 */
final class ClassFolders {
  /** The checksum of each class when a source first used it, by its name. */
  private static final Map<String, Long> FIRST_USED = new HashMap<>();

  private ClassFolders() {}

  /** For these classes on the class path, and all that they use. */
  static synchronized void checkUnchanged(Collection<String> names, ClassLoader shared)
      throws IOException {
    if (ClassFinder.ownOf(shared) != null) {
      return; // That class loader is new, and has read the files as they are.
    }
    Set<String> seen = new HashSet<>();
    for (Deque<String> waiting = new ArrayDeque<>(names); !waiting.isEmpty(); ) {
      String name = waiting.pop();
      URL file = seen.add(name) ? shared.getResource(ClassFinder.fileOf(name)) : null;
      if (file == null || !file.getProtocol().equals("file")) {
        continue;
      }
      byte[] bytes = ClassFinder.read(file);
      waiting.addAll(references(bytes));
      CRC32 sum = new CRC32();
      sum.update(bytes);
      if (FIRST_USED.computeIfAbsent(name, first -> sum.getValue()) != sum.getValue()) {
        throw new IllegalArgumentException(
            "%s has changed since an earlier loader used it, and a JVM keeps the classes that it has loaded. Restart Python, or pass a .java file, which is compiled again when it changes."
                .formatted(file.getPath()));
      }
    }
  }

  /** The classes in a constant pool. None if it is malformed, which loading the class reports. */
  static List<String> references(byte[] bytes) {
    try (DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes))) {
      in.skipNBytes(8); // The magic and the version.
      Map<Integer, String> texts = new HashMap<>();
      List<Integer> classes = new ArrayList<>();
      for (int index = 1, count = in.readUnsignedShort(); index < count; index++) {
        // The tags are those of the JVM's specification, section 4.4.
        switch (in.readUnsignedByte()) {
          case 1 -> texts.put(index, in.readUTF().replace('/', '.'));
          case 7 -> classes.add(in.readUnsignedShort());
          case 8, 16, 19, 20 -> in.skipNBytes(2);
          case 15 -> in.skipNBytes(3);
          case 5, 6 -> {
            in.skipNBytes(8);
            index++;
          }
          default -> in.skipNBytes(4);
        }
      }
      return classes.stream().filter(texts::containsKey).map(texts::get).toList();
    } catch (IOException malformed) {
      return List.of();
    }
  }
}
