package org.pybridge.internal.parquet;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.parquet.format.DictionaryPageHeader;
import org.apache.parquet.format.Encoding;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Dictionary;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.parquet.Pages.Loaded;
import org.pybridge.internal.parquet.Pages.Page;

/**
 * The values of a dictionary, which never change once they are loaded. A loader's workers share one
 * of text or binary that is large for a worker's part of the limit, and then the last of them frees
 * it. Any other is one worker's, and needs no lock, although {@link NumberDictionaries} may share
 * its bytes.
 */
final class DictionaryPage implements AutoCloseable {
  private record Key(Object loader, InputFile file, long start, long bytes) {}

  private static final Map<Key, DictionaryPage> SHARED = new HashMap<>();

  Column values;

  /**
   * Null unless they are text, and all UTF-8: any other is an error only once a row has it. It owns
   * the memory, since a column of its codes may outlast the row group.
   */
  Dictionary text;

  /** Null unless it is shared. */
  private final Key key;

  private final Chunk memory = new Chunk(row -> "");

  /** Guarded by {@link #SHARED}. */
  private int users;

  private DictionaryPage(Key key) {
    this.key = key;
  }

  /** {@code plain} is for its own use. The caller closes the result. */
  static DictionaryPage open(PageValues plain) throws IOException {
    Workspace space = plain.space;
    Page page = plain.pages.dictionary();
    int size = page.header().uncompressed_page_size;
    boolean large = space.share() < space.limit() && size > space.share() / 8;
    Key key = new Key(space.budget(), plain.file.file, page.start(), size);
    boolean shared = large && plain.values.areBytes();
    if (shared) {
      // It counts toward no worker's share, so places that wait must not pile up more of them.
      space.makeRoom(Long.MAX_VALUE);
    }
    DictionaryPage dictionary = shared ? join(key) : new DictionaryPage(null);
    try {
      dictionary.load(page, plain);
      return dictionary;
    } catch (IOException | RuntimeException | Error e) {
      dictionary.close();
      throw e;
    }
  }

  @Override
  public void close() {
    if (key != null) {
      synchronized (SHARED) {
        if (--users > 0) {
          return;
        }
        SHARED.remove(key);
      }
    }
    if (text == null) {
      memory.close();
    } else {
      text.close();
    }
  }

  private static DictionaryPage join(Key key) {
    synchronized (SHARED) {
      DictionaryPage dictionary = SHARED.computeIfAbsent(key, DictionaryPage::new);
      dictionary.users++;
      return dictionary;
    }
  }

  private long sharedBytes() {
    synchronized (SHARED) {
      return SHARED.keySet().stream()
          .filter(one -> one.loader == key.loader)
          .mapToLong(Key::bytes)
          .sum();
    }
  }

  /** It may wait for room under the lock, which the engine sees as it does a source's lock. */
  private synchronized void load(Page page, PageValues plain) throws IOException {
    if (values != null) {
      return;
    }
    DictionaryPageHeader header = page.header().dictionary_page_header;
    int size = page.header().uncompressed_page_size;
    int count = header.num_values;
    if (header.encoding != Encoding.PLAIN && header.encoding != Encoding.PLAIN_DICTIONARY) {
      throw DataException.corrupt("its dictionary has the encoding %s", header.encoding);
    } else if (count < 0 || count > size + 1L) {
      throw DataException.corrupt("a dictionary of %d bytes claims %d values", size, count);
    }
    int width = plain.values.storedWidth();
    if (width > 0) {
      Buffer bytes = NumberDictionaries.load(page, plain, memory);
      if ((long) count * width > bytes.bytes()) {
        throw PageValues.tooFew();
      }
      DType dtype = plain.leaf.type().dtype();
      values = new Column.Numbers(dtype, count, bytes.address(), width, null, null);
      return;
    }
    Workspace space = plain.space;
    if (key != null) {
      space = space.forAllWorkers(sharedBytes(), "The dictionaries in use", Pages.REMEDY);
      memory.own(space::end);
    }
    Loaded room = memory.own(plain.pages.load(page, space));
    long start = room.buffer().address();
    plain.begin(Encoding.PLAIN, room.bytes(), start, count);
    if (plain.values.areBytes()) {
      values = inPlace(plain, count, start, space);
    } else {
      try (room) {
        Element element = plain.values.digits ? Element.TEXT : plain.leaf.type();
        ColumnBuilder numbers = memory.own(ColumnBuilder.of(ColumnType.of(element), space));
        numbers.reserve(count);
        plain.read(count, numbers);
        values = numbers.view();
      }
    }
    if (plain.leaf.type().kind() == Element.Kind.TEXT) {
      text = asText((Column.Lists) values);
    }
    if (key != null) {
      space.endBatch();
    }
  }

  private Dictionary asText(Column.Lists bytes) {
    try {
      return new Dictionary(Column.Text.checked(bytes), memory::close);
    } catch (DataException malformed) {
      return null;
    }
  }

  /** Moves the values together within their page, as a second copy may not fit the limit. */
  private Column inPlace(PageValues plain, int count, long start, Workspace space) {
    Buffer offsets = memory.own(space.allocate((count + 1L) * Long.BYTES));
    long total = 0;
    RawMemory.putLong(offsets.address(), 0);
    for (long i = 1; i <= count; i++) {
      int length = plain.nextLength();
      long from = plain.take(length);
      // A copy by words, which is faster, may not overlap by less than one.
      if (from - (start + total) >= Long.BYTES) {
        Copies.one(from, start + total, length);
      } else {
        RawMemory.copy(from, start + total, length);
      }
      total += length;
      RawMemory.putLong(offsets.address() + i * Long.BYTES, total);
    }
    return Column.Lists.varying(
        new Column.Numbers(DType.UINT8, total, start, 1, null, null), count, offsets, null);
  }
}
