package org.pybridge.internal.ipc;

import java.io.IOException;
import java.util.Map;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.ArrowArray.Dictionary;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.ipc.IpcFile.Frame;
import org.pybridge.internal.ipc.Scanner.Version;
import org.pybridge.internal.pipeline.Filler;

/** Reads one column of record batches into memory. Between them it keeps only its dictionary. */
final class ColumnReader implements AutoCloseable {
  private final Workspace dictionarySpace;

  /** Owns the memory of {@link #dictionaries}. */
  private final Chunk kept = new Chunk(row -> "");

  private Dictionaries dictionaries = new Dictionaries();

  ColumnReader(Workspace dictionarySpace) {
    this.dictionarySpace = dictionarySpace;
  }

  /** The array is valid while the body's memory is, and until the next call. */
  ArrowArray read(
      IpcFile file,
      IpcSchema schema,
      Stored column,
      MessageCheck message,
      Map<Long, Version> versions,
      Body body)
      throws IOException {
    Version version = Dictionaries.versionOf(column, versions);
    if (version != null && !dictionaries.hasStartOf(version)) {
      close();
    }
    Frame frame = message.frame();
    Body lasting = Body.read(file, dictionarySpace, kept);
    Dictionary dictionary = dictionaries.load(version, column, file, lasting, schema.isSwapped());
    return body.array(frame, message.column(column), dictionary, schema.isSwapped());
  }

  @Override
  public void close() {
    dictionaries = new Dictionaries();
    Filler.close(kept);
  }
}
