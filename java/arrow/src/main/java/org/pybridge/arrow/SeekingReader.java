package org.pybridge.arrow;

import java.io.IOException;
import java.nio.channels.SeekableByteChannel;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowFileReader;
import org.apache.arrow.vector.ipc.SeekableReadChannel;
import org.apache.arrow.vector.ipc.message.ArrowBlock;
import org.apache.arrow.vector.ipc.message.MessageSerializer;

/**
 * Reads the IPC file format. Unlike its superclass it skips without reading, applies dictionary
 * deltas, and frees the buffer of a read that fails.
 */
final class SeekingReader extends ArrowFileReader {
  private final SeekableReadChannel channel;
  private int deltasLoaded;
  private int next;

  SeekingReader(SeekableByteChannel channel, BufferAllocator allocator) {
    this(new SeekableReadChannel(channel), allocator);
  }

  private SeekingReader(SeekableReadChannel channel, BufferAllocator allocator) {
    super(channel, allocator);
    this.channel = channel;
  }

  /** Returns how many record batches it passed over. */
  long skip(long batches) throws IOException {
    int skipped = (int) Math.min(batches, getRecordBlocks().size() - next);
    next += skipped;
    return skipped;
  }

  @Override
  public boolean loadNextBatch() throws IOException {
    prepareLoadNextBatch();
    List<ArrowBlock> blocks = getRecordBlocks();
    if (next == blocks.size()) {
      return false;
    }
    for (; deltasLoaded < getDictionaryBlocks().size() - dictionaries.size(); deltasLoaded++) {
      loadDictionary(readDictionary());
    }
    channel.setPosition(blocks.get(next++).getOffset());
    loadRecordBatch(MessageSerializer.deserializeRecordBatch(channel, allocator));
    return true;
  }
}
