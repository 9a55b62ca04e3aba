package org.pybridge.internal.ipc;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import org.pybridge.internal.arrow.ArrayLayout;
import org.pybridge.internal.arrow.ArrayLayout.Span;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.ArrowArray.Entries;
import org.pybridge.internal.arrow.ArrowLeaf;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.ipc.Scanner.Version;

/** Gives one column's array in each record batch. Between them it keeps only its dictionary. */
final class ColumnReader implements AutoCloseable {
  private final String name;
  private final Workspace dictionarySpace;

  /** The versions of the dictionary that have been needed since it was last replaced. */
  private final Map<Version, Entries> loaded = new HashMap<>();

  private final Chunk kept = new Chunk(row -> "");

  /** With no workspace, dictionaries are where the record batches are, in a mapping. */
  ColumnReader(String name, Workspace dictionarySpace) {
    this.name = name;
    this.dictionarySpace = dictionarySpace;
  }

  /**
   * The array is valid while the body's memory is, and unless that is mapped, until the next call.
   */
  ArrowArray read(
      IpcFile file, ArrowLeaf leaf, BatchMessage message, Map<Long, Version> versions, Body body)
      throws IOException {
    Version version = leaf.dictionary() == null ? null : versions.get(leaf.dictionary());
    Deque<Version> missing = new ArrayDeque<>();
    for (; version != null && !loaded.containsKey(version); version = version.earlier) {
      missing.push(version);
    }
    if (version == null && !missing.isEmpty()) {
      close();
    }
    Entries dictionary = version == null ? Entries.EMPTY : loaded.get(version);
    for (Version next : missing) {
      ArrayLayout layout = leaf.layout().innermost();
      Body lasting =
          dictionarySpace == null ? body : new Body.Read(file, dictionarySpace, kept, false);
      BatchMessage values =
          new BatchMessage(
              file.revisit(next.position), Span.NONE.plus(layout.kind()), message.swapped);
      dictionary = dictionary.plus(values.column(name, layout, null, lasting));
      loaded.put(next, dictionary);
    }
    return message.column(name, leaf.layout(), dictionary, body);
  }

  @Override
  public void close() {
    loaded.clear();
    kept.close();
  }
}
