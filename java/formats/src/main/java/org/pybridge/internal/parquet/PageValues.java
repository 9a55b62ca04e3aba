package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.parquet.CorruptDeltaByteArrays;
import org.apache.parquet.bytes.ByteBufferInputStream;
import org.apache.parquet.bytes.BytesUtils;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.ValuesType;
import org.apache.parquet.column.values.RequiresPreviousReader;
import org.apache.parquet.column.values.ValuesReader;
import org.apache.parquet.column.values.delta.DeltaBinaryPackingValuesReader;
import org.apache.parquet.format.Type;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.files.Holds.Hold;
import org.pybridge.internal.footer.ParquetFile;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.memory.RawMemory;

/** The values of one data page after another, in any encoding. */
final class PageValues implements AutoCloseable {
  /** Levels and ids are decoded this many at a time, which stay in the nearest cache. */
  static final int BLOCK = 1024;

  private static final int LARGEST_DELTA_BLOCK = 1 << 20;

  final ParquetLeaf leaf;
  final LeafValues values;
  final ParquetFile file;
  final Pages pages;
  final Workspace space;
  private final SharedLeaf shared;
  private final int[] block;

  /** Null unless the last page that gave values needs it. */
  private Hold<DictionaryPage> dictionary;

  /** Whether it has given values that are not known to be UTF-8. */
  boolean needsTextCheck;

  // The current page, whose values are opened only when one is needed: all may be null.
  private Encoding encoding;
  private ByteBuffer bytes;
  private long address;
  private int most;
  private boolean opened;
  private HybridRuns ids;
  private ValuesReader reader;

  /** {@code block} is for its own use during a call, so several may share it. */
  PageValues(ParquetFile file, SharedLeaf shared, Pages pages, int[] block, Workspace space) {
    this.file = file;
    this.shared = shared;
    this.block = block;
    values = shared.values();
    leaf = values.leaf;
    this.pages = pages;
    this.space = space;
  }

  /** Goes on to a page, whose bytes are at this address and have at most that many values. */
  void begin(org.apache.parquet.format.Encoding stored, ByteBuffer page, long start, int count) {
    if (stored == null) {
      throw DataException.corrupt("a page has an encoding that is not supported");
    }
    encoding = Encoding.valueOf(stored.name());
    bytes = page;
    address = start;
    most = count;
    opened = false;
  }

  /** Adds the next values to {@code to}, or passes over them if that is null. */
  void read(int count, ColumnBuilder to) throws IOException {
    if (count == 0) {
      return;
    } else if (!opened) {
      open();
    }
    needsTextCheck |= !isCoded();
    if (count > most) {
      throw tooFew();
    }
    most -= count;
    if (ids == null && reader == null) {
      readPlain(count, to);
      return;
    }
    // In blocks, so that memory grows only with the values that are really there.
    for (int left = count; left > 0; left -= BLOCK) {
      int some = Math.min(left, BLOCK);
      if (ids != null) {
        readIds(some, to);
      } else if (to == null) {
        reader.skip(some);
      } else {
        values.read(reader, some, to);
      }
    }
  }

  /** Whether the last page that gave values has them as codes of text. */
  boolean isCoded() {
    return ids != null && dictionary != null && dictionary.value.text != null;
  }

  /** That of the next text or binary in a plain page. */
  int nextLength() {
    boolean prefixed = leaf.physical() == Type.BYTE_ARRAY;
    if (prefixed && bytes.remaining() < Integer.BYTES) {
      throw tooFew();
    }
    return prefixed ? Integer.reverseBytes(bytes.getInt()) : leaf.length();
  }

  /** Returns the address of a plain page's next bytes. */
  long take(long count) {
    int position = bytes.position();
    if (count < 0 || count > bytes.remaining()) {
      throw tooFew();
    }
    bytes.position(position + (int) count);
    return address + position;
  }

  @Override
  public void close() {
    if (dictionary != null) {
      dictionary.close();
      dictionary = null;
    }
  }

  private void readPlain(int count, ColumnBuilder to) {
    if (!values.areBytes()) {
      long size = (long) count * values.storedWidth();
      long from = take(size);
      if (to != null) {
        RawMemory.copy(from, to.extend(count), size);
      }
      return;
    }
    for (int i = 0; i < count; i++) {
      int length = nextLength();
      long from = take(length);
      if (to != null) {
        to.addBytes(from, length);
      }
    }
  }

  private void readIds(int count, ColumnBuilder to) throws IOException {
    ids.read(block, count);
    if (to != null && encoding == Encoding.RLE) {
      long out = to.extend(count);
      for (int i = 0; i < count; i++) {
        RawMemory.putByte(out + i, (byte) (block[i] & 1));
      }
    } else if (to != null && dictionary.value.text != null) {
      to.gather(dictionary.value.text, block, count);
    } else if (to != null) {
      to.gather(dictionary.value.values, block, count);
    }
  }

  private void open() throws IOException {
    opened = true;
    ids = null;
    reader = null;
    if (!encoding.usesDictionary()) {
      close(); // Writers do not go back to a dictionary that has become too large.
    }
    Element.Kind kind = leaf.type().kind();
    if (kind == Element.Kind.NULL) {
      throw DataException.corrupt("a column of the null type has a value");
    } else if (encoding.usesDictionary()) {
      if (dictionary == null) {
        PageValues plain = new PageValues(file, shared, pages, block, space);
        dictionary =
            shared.dictionary().hold(pages.dictionary().start(), () -> DictionaryPage.open(plain));
      }
      ids = new HybridRuns(bytes.slice(1, bytes.limit() - 1), bytes.get(0), most);
    } else if (encoding == Encoding.RLE && kind == Element.Kind.BOOL) {
      ids = new HybridRuns(HybridRuns.prefixed(bytes), 1, most);
    } else if (encoding != Encoding.PLAIN || !(values.areBytes() || values.storedWidth() > 0)) {
      check();
      reader = encoding.getValuesReader(leaf.descriptor(), ValuesType.VALUES);
      if (reader instanceof RequiresPreviousReader
          && file.writer().startsWith("parquet-mr")
          && CorruptDeltaByteArrays.requiresSequentialReads(file.writer(), encoding)) {
        throw DataException.corrupt("%s wrote faulty pages of %s", file.writer(), encoding);
      }
      reader.initFromPage(most, ByteBufferInputStream.wrap(bytes));
      if (kind == Element.Kind.BOOL) {
        // This decoder too makes up zeros after the page's end.
        most = (int) Math.min(most, (long) Byte.SIZE * bytes.limit());
      }
    }
  }

  static DataException tooFew() {
    return DataException.corrupt("a page has fewer values than it claims");
  }

  /** Checks the sizes that a decoder would believe, and allocate for. */
  private void check() throws IOException {
    ByteBufferInputStream in = ByteBufferInputStream.wrap(bytes.slice());
    switch (encoding) {
      case DELTA_BINARY_PACKED, DELTA_LENGTH_BYTE_ARRAY -> checkDeltas(bytes);
      case DELTA_BYTE_ARRAY -> {
        int count = checkDeltas(bytes);
        ValuesReader prefixes = new DeltaBinaryPackingValuesReader();
        prefixes.initFromPage(most, in);
        for (int i = 0; i < count; i++) {
          if (Integer.compareUnsigned(prefixes.readInteger(), bytes.limit()) > 0) {
            throw DataException.corrupt("a value has a prefix that is longer than its page");
          }
        }
        checkDeltas(bytes.slice((int) in.position(), in.available()));
      }
      case RLE, BIT_PACKED ->
          throw DataException.corrupt("%s has the encoding %s", leaf.physical(), encoding);
      default -> {}
    }
  }

  /** Returns how many values the header claims. */
  private int checkDeltas(ByteBuffer deltas) throws IOException {
    ByteBufferInputStream in = ByteBufferInputStream.wrap(deltas.slice());
    int blockSize = BytesUtils.readUnsignedVarInt(in);
    int parts = BytesUtils.readUnsignedVarInt(in);
    int count = BytesUtils.readUnsignedVarInt(in);
    if (blockSize > LARGEST_DELTA_BLOCK
        || parts <= 0
        || parts > blockSize
        || count < 0
        || count > most) {
      throw DataException.corrupt(
          "a page of %d values claims %d, in blocks of %d", most, count, blockSize);
    }
    return count;
  }
}
