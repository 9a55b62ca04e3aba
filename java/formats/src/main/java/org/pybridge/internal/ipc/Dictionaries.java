package org.pybridge.internal.ipc;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.pybridge.internal.arrow.ArrayLayout;
import org.pybridge.internal.arrow.ArrowArray.Dictionary;
import org.pybridge.internal.ipc.IpcFile.Frame;
import org.pybridge.internal.ipc.IpcSchema.Span;
import org.pybridge.internal.ipc.MessageCheck.Part;
import org.pybridge.internal.ipc.Scanner.Version;

/** The versions of one column's dictionary, each loaded when a record batch first needs it. */
final class Dictionaries {
  private final Map<Version, Dictionary> loaded = new HashMap<>();

  /** The version that a column has among a record batch's dictionaries, or null. */
  static Version versionOf(Stored column, Map<Long, Version> versions) {
    DictionaryEncoding encoding = column.leaf().last().getDictionary();
    return encoding == null ? null : versions.get(encoding.getId());
  }

  /** Whether a version is loaded, or adds to one that is. */
  boolean hasStartOf(Version version) {
    while (version != null && !loaded.containsKey(version)) {
      version = version.earlier;
    }
    return version != null;
  }

  Dictionary load(Version version, Stored column, IpcFile file, Body body, boolean swapped)
      throws IOException {
    Deque<Version> missing = new ArrayDeque<>();
    for (; version != null && !loaded.containsKey(version); version = version.earlier) {
      missing.push(version);
    }
    Dictionary dictionary = version == null ? Dictionary.EMPTY : loaded.get(version);
    ArrayLayout values = column.layout();
    while (values.child() != null) {
      values = values.child();
    }
    Span whole =
        new Span(1, values.kind().buffers, values.kind() == ArrayLayout.Kind.VIEWS ? 1 : 0, 0);
    for (Version next : missing) {
      Frame frame = file.revisit(next.position);
      Part part =
          new MessageCheck(frame, whole).column(column.leaf().name(), values, List.of(Span.NONE));
      dictionary = dictionary.plus(body.array(frame, part, null, swapped));
      loaded.put(next, dictionary);
    }
    return dictionary;
  }
}
