package org.pybridge.internal.parquet;

import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.memory.Block;
import org.pybridge.internal.memory.Budget;
import org.pybridge.internal.parquet.Pages.Page;

/**
 * The dictionary pages of plain numbers that a loader's workers have loaded. Those are read in
 * place and never change, so a worker takes a hold on another's. It counts toward each one's share,
 * and nobody waits: two that load a page at once each keep their own.
 */
final class NumberDictionaries {
  private record Key(Budget loader, InputFile file, long start) {}

  private static final Map<Key, Block> LOADED = new ConcurrentHashMap<>();

  private NumberDictionaries() {}

  /** Returns the page's bytes, which the chunk owns. */
  static Buffer load(Page page, PageValues reader, Chunk owner) throws IOException {
    Key key = new Key(reader.space.budget(), reader.file.file, page.start());
    reader.space.makeRoom(page.header().uncompressed_page_size);
    Block known = LOADED.get(key);
    Buffer buffer =
        known != null && known.tryRetain()
            ? reader.space.adopt(known)
            : reader.pages.load(page, reader.space).buffer();
    Block block = buffer.block();
    owner.own(
        () -> {
          buffer.close();
          LOADED.computeIfPresent(key, (same, last) -> last.isReleased() ? null : last);
        });
    LOADED.put(key, block);
    return buffer;
  }
}
