package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32;
import org.apache.parquet.format.CompressionCodec;
import org.apache.parquet.format.DataPageHeaderV2;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.PageType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.files.Codec;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.footer.ParquetFile.Extent;
import org.pybridge.internal.footer.ThriftStream;
import shaded.parquet.org.apache.thrift.TException;

/** Walks the pages of one leaf in one row group, and loads those that are asked for. */
final class Pages {
  /** A header whose sizes have been checked, and where in the file its bytes start. */
  record Page(PageHeader header, long start) {
    int entries() {
      return header.type == PageType.DATA_PAGE
          ? header.data_page_header.num_values
          : header.data_page_header_v2.num_values;
    }
  }

  /** A page of an unknown type is passed over, as an index page is. */
  @SuppressWarnings("serial")
  private static final class AnyHeader extends PageHeader {
    @Override
    public void validate() throws TException {
      type = type == null ? PageType.INDEX_PAGE : type;
      super.validate();
    }
  }

  private static final int HEADER_BYTES = 256;

  /** Some writers get the footer's uncompressed size wrong, so only larger pages are held to it. */
  private static final int HARMLESS_BYTES = 16 << 20;

  final Extent extent;

  private final InputFile.Handle file;
  private final long limit;

  /** Whether a page has been loaded since this was last cleared. */
  boolean loaded;

  private long position;
  private long entriesLeft;
  private Page dictionary;

  /** {@code limit} is the loader's memory_limit. */
  Pages(InputFile.Handle file, Extent extent, long limit) {
    this.file = file;
    this.extent = extent;
    this.limit = limit;
    position = extent.start();
    entriesLeft = extent.entries();
  }

  /** Returns the next data page that has entries, or null after the last. */
  Page next() throws IOException {
    while (entriesLeft > 0) {
      if (position == extent.end()) {
        throw DataException.corrupt("its pages end %d values too soon", entriesLeft);
      }
      ThriftStream stream = new ThriftStream(file, position, extent.end(), HEADER_BYTES);
      Page page = new Page(stream.struct(new AnyHeader()), stream.position());
      checkSizes(page);
      position = page.start + page.header.compressed_page_size;
      if (page.header.type == PageType.DICTIONARY_PAGE) {
        if (dictionary != null) {
          throw DataException.corrupt("it has two dictionaries");
        }
        dictionary = page;
      } else if (page.header.type != PageType.INDEX_PAGE && page.entries() != 0) {
        if (page.entries() < 0 || page.entries() > entriesLeft) {
          throw DataException.corrupt(
              "a page claims %d values, of %d left", page.entries(), entriesLeft);
        }
        entriesLeft -= page.entries();
        return page;
      }
    }
    return null;
  }

  Page dictionary() {
    if (dictionary == null) {
      throw DataException.corrupt("a page needs a dictionary, and there is none");
    }
    return dictionary;
  }

  /**
   * Returns a page's bytes, decompressed, from the start of {@code room}. {@code packed} is for its
   * own use.
   */
  ByteBuffer load(Page page, Scratch room, Scratch packed) throws IOException {
    loaded = true;
    PageHeader header = page.header;
    DataPageHeaderV2 second =
        header.type == PageType.DATA_PAGE_V2 ? header.data_page_header_v2 : null;
    // The second version leaves its levels uncompressed, and may leave its values so.
    int levels =
        second == null
            ? 0
            : Math.addExact(
                second.repetition_levels_byte_length, second.definition_levels_byte_length);
    boolean plain =
        extent.codec() == CompressionCodec.UNCOMPRESSED
            || (second != null && !second.is_compressed)
            || header.compressed_page_size == levels;
    ByteBuffer stored = (plain ? room : packed).take(header.compressed_page_size);
    file.read(page.start, stored);
    if (header.isSetCrc()) {
      CRC32 sum = new CRC32();
      sum.update(stored.clear());
      if ((int) sum.getValue() != header.crc) {
        throw DataException.corrupt("the page at byte %d fails its checksum", page.start);
      }
    }
    if (plain) {
      return stored.clear();
    }
    // This copy also checks that the levels lie within both buffers.
    ByteBuffer bytes = room.take(header.uncompressed_page_size).put(0, stored, 0, levels);
    long from = packed.address() + levels;
    long to = room.address() + levels;
    if (extent.codec() == null || extent.codec() == CompressionCodec.LZO) {
      throw DataException.corrupt("its codec is LZO or unknown, and is not supported");
    }
    Codec codec = Codec.valueOf(extent.codec().name());
    if (!codec.decompress(from, stored.capacity() - levels, to, bytes.capacity() - levels)) {
      throw DataException.corrupt(
          "a page does not have the %d bytes that its header claims", bytes.capacity());
    }
    return bytes;
  }

  private void checkSizes(Page page) {
    int stored = page.header.compressed_page_size;
    int unpacked = page.header.uncompressed_page_size;
    if (unpacked < 0 || unpacked > Math.max(extent.unpacked(), HARMLESS_BYTES)) {
      throw DataException.corrupt(
          "a page claims %d bytes uncompressed, and the column has %d",
          unpacked, extent.unpacked());
    } else if (stored < 0 || stored > extent.end() - page.start) {
      throw DataException.corrupt(
          "a page claims %d bytes, and the column has %d left", stored, extent.end() - page.start);
    } else if (Math.max(stored, unpacked) > limit) {
      throw DataException.corrupt(
          "a page claims %d bytes, and the loader's memory_limit is %d (raise that, if the page is"
              + " sound)",
          Math.max(stored, unpacked), limit);
    }
  }
}
