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
import org.apache.parquet.format.DictionaryPageHeader;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.files.Damage;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.column.Element;

/** The values of one data page after another, which go to {@link Items}. */
final class PageValues implements AutoCloseable {
  /** Levels and ids are decoded this many at a time, which stay in the nearest cache. */
  static final int BLOCK = 1024;

  private static final int LARGEST_DELTA_BLOCK = 1 << 20;

  private final ParquetLeaf leaf;
  private final Pages pages;
  private final String writer;
  private final Workspace space;
  private final int[] block = new int[BLOCK];

  /** The dictionary's values, converted. Null until a page needs them. */
  private Items dictionary;

  private Buffer textCharge;

  // The current page, whose values are opened only when one is needed: all may be null.
  private Encoding encoding;
  private ByteBuffer bytes;
  private long address;
  private int most;
  private boolean opened;
  private HybridRuns ids;
  private ValuesReader reader;

  PageValues(ParquetLeaf leaf, Pages pages, String writer, Workspace space) {
    this.leaf = leaf;
    this.pages = pages;
    this.writer = writer;
    this.space = space;
  }

  /** Goes on to a page, whose bytes are at this address and have at most that many values. */
  void begin(org.apache.parquet.format.Encoding stored, ByteBuffer values, long start, int count) {
    if (stored == null) {
      throw new Damage("a page has an encoding that is not supported");
    }
    encoding = Encoding.valueOf(stored.name());
    bytes = values;
    address = start;
    most = count;
    opened = false;
  }

  /** Adds the next values to {@code to}, or passes over them if that is null. */
  void read(int count, Items to) throws IOException {
    if (count > 0 && !opened) {
      open();
    }
    if (count == 0) {
      return;
    } else if (ids != null) {
      for (int left = count; left > 0; left -= BLOCK) {
        ids.read(block, Math.min(left, BLOCK));
        if (to != null && encoding == Encoding.RLE) {
          ((NumberItems) to).addBooleans(block, Math.min(left, BLOCK));
        } else if (to != null) {
          to.gather(dictionary, block, Math.min(left, BLOCK));
        }
      }
    } else if (reader == null) {
      long size = (long) count * NumberItems.storedWidth(leaf);
      if (size > bytes.remaining()) {
        throw new Damage("a page has fewer values than it claims");
      } else if (to != null) {
        ((NumberItems) to).copy(address + bytes.position(), count);
      }
      bytes.position(bytes.position() + (int) size);
    } else if (count > most) {
      throw new Damage("a page has fewer values than it claims");
    } else {
      most -= count;
      // In blocks, so that memory grows only with the values that are really there.
      for (int left = count; left > 0; left -= BLOCK) {
        if (to == null) {
          reader.skip(Math.min(left, BLOCK));
        } else {
          to.read(reader, leaf, Math.min(left, BLOCK));
        }
      }
    }
  }

  @Override
  public void close() {
    if (dictionary != null) {
      dictionary.close();
    }
    if (textCharge != null) {
      textCharge.close();
    }
  }

  private void open() throws IOException {
    opened = true;
    ids = null;
    reader = null;
    if (leaf.type().kind() == Element.Kind.NULL) {
      throw new Damage("a column of the null type has a value");
    } else if (encoding.usesDictionary()) {
      if (dictionary == null) {
        loadDictionary();
      }
      ids = new HybridRuns(bytes.slice(1, bytes.limit() - 1), bytes.get(0), most);
    } else if (encoding == Encoding.RLE && leaf.type().kind() == Element.Kind.BOOL) {
      ids = new HybridRuns(HybridRuns.prefixed(bytes), 1, most);
    } else if (encoding != Encoding.PLAIN || NumberItems.storedWidth(leaf) == 0) {
      check();
      reader = encoding.getValuesReader(leaf.descriptor(), ValuesType.VALUES);
      if (reader instanceof RequiresPreviousReader
          && writer != null
          && writer.startsWith("parquet-mr")
          && CorruptDeltaByteArrays.requiresSequentialReads(writer, encoding)) {
        throw new Damage("%s wrote faulty pages of %s", writer, encoding);
      }
      reader.initFromPage(most, ByteBufferInputStream.wrap(bytes));
      if (leaf.type().kind() == Element.Kind.BOOL) {
        // This decoder too makes up zeros after the page's end.
        most = (int) Math.min(most, (long) Byte.SIZE * bytes.limit());
      }
    }
  }

  private void loadDictionary() throws IOException {
    DictionaryPageHeader header = pages.dictionary().header().dictionary_page_header;
    if (header.encoding != org.apache.parquet.format.Encoding.PLAIN
        && header.encoding != org.apache.parquet.format.Encoding.PLAIN_DICTIONARY) {
      throw new Damage("its dictionary has the encoding %s", header.encoding);
    }
    try (Scratch room = new Scratch(space)) {
      ByteBuffer stored = pages.load(pages.dictionary(), room);
      if (header.num_values < 0 || header.num_values > stored.limit() + 1) {
        throw new Damage(
            "a dictionary of %d bytes claims %d values", stored.limit(), header.num_values);
      }
      dictionary = Items.of(leaf.type(), space);
      dictionary.isDictionary = true;
      dictionary.reserve(header.num_values);
      PageValues plain = new PageValues(leaf, pages, writer, space);
      plain.begin(
          org.apache.parquet.format.Encoding.PLAIN, stored, room.address(), header.num_values);
      plain.read(header.num_values, dictionary);
    }
    if (leaf.type().kind() == Element.Kind.TEXT) {
      // Its strings are on the heap, so as many untouched bytes stand for them under the limit.
      textCharge = space.allocate(pages.dictionary().header().uncompressed_page_size);
    }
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
            throw new Damage("a value has a prefix that is longer than its page");
          }
        }
        checkDeltas(bytes.slice((int) in.position(), in.available()));
      }
      case RLE, BIT_PACKED -> throw new Damage("%s has the encoding %s", leaf.physical(), encoding);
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
      throw new Damage("a page of %d values claims %d, in blocks of %d", most, count, blockSize);
    }
    return count;
  }
}
