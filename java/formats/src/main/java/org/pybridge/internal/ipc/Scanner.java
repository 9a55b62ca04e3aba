package org.pybridge.internal.ipc;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.arrow.flatbuf.DictionaryBatch;
import org.apache.arrow.flatbuf.MessageHeader;
import org.pybridge.internal.arrow.ArrowSchema;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.ipc.IpcFile.Frame;

/** Goes through a file's record batches, and notes which dictionaries apply. It reads no body. */
final class Scanner {
  /** A dictionary's message, and the one that it adds to, or null. Each equals only itself. */
  static final class Version {
    final Version earlier;
    final long position;

    private Version(Version earlier, long position) {
      this.earlier = earlier;
      this.position = position;
    }
  }

  final ArrowSchema schema;
  private final IpcFile file;
  private Map<Long, Version> dictionaries = Map.of();

  boolean sawCompression;

  Scanner(IpcFile file) throws IOException {
    this.file = file;
    schema = file.checked(() -> new ArrowSchema(file.readSchema()));
  }

  /** Returns the next record batch, or null. */
  BatchMessage next() throws IOException {
    Frame frame = nextFrame();
    return frame == null ? null : new BatchMessage(frame, schema.whole(), schema.swapped);
  }

  /** As {@link #next}, with no check of the record batch. */
  Frame nextFrame() throws IOException {
    Map<Long, Version> changed = null;
    Frame frame = file.next();
    while (frame != null && frame.message().headerType() != MessageHeader.RecordBatch) {
      if (frame.message().headerType() != MessageHeader.DictionaryBatch) {
        throw DataException.corrupt("a message is neither a record batch nor a dictionary");
      }
      changed = changed == null ? new HashMap<>(dictionaries) : changed;
      note(frame, changed);
      frame = file.next();
    }
    dictionaries = changed == null ? dictionaries : changed;
    sawCompression |= frame != null && frame.codec() != IpcFile.PLAIN;
    return frame;
  }

  /** Those of the last record batch, by id. The map never changes. */
  Map<Long, Version> dictionaries() {
    return dictionaries;
  }

  private void note(Frame frame, Map<Long, Version> versions) {
    DictionaryBatch batch = frame.dictionary();
    sawCompression |= frame.codec() != IpcFile.PLAIN;
    Version earlier = versions.get(batch.id());
    if (!schema.dictionaries.contains(batch.id())) {
      throw DataException.corrupt("no column has the dictionary " + batch.id());
    } else if (earlier != null && !batch.isDelta() && file.isIndexed()) {
      throw DataException.corrupt("a dictionary is replaced, which only the stream format allows");
    }
    versions.put(batch.id(), new Version(batch.isDelta() ? earlier : null, frame.position()));
  }
}
