package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.zip.CRC32;
import org.apache.parquet.format.CompressionCodec;
import org.apache.parquet.format.DataPageHeaderV2;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.PageType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.files.Codec;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.footer.ParquetFile.ChunkBytes;
import org.pybridge.internal.footer.ThriftStream;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.parquet.PageMarks.Mark;
import org.pybridge.internal.parquet.PageMarks.Spot;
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

    /** That of a data page's values. */
    Encoding encoding() {
      return header.type == PageType.DATA_PAGE
          ? header.data_page_header.encoding
          : header.data_page_header_v2.encoding;
    }
  }

  /** Bytes of a page, off the heap, which count under the loader's limit. */
  record Loaded(Buffer buffer, ByteBuffer whole) implements AutoCloseable {
    /** Returns a view with a position of its own. */
    ByteBuffer bytes() {
      return whole.slice();
    }

    @Override
    public void close() {
      buffer.close();
    }
  }

  interface RowCounter {
    /** How many rows start in a page. */
    int rowsIn(Page page) throws IOException;
  }

  private interface Writer {
    void write(Loaded room) throws IOException;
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

  static final String REMEDY = "Write smaller pages, use fewer workers";

  private static final int HEADER_BYTES = 256;

  /** Some writers get the footer's uncompressed size wrong, so only larger pages are held to it. */
  private static final int HARMLESS_BYTES = 16 << 20;

  final ChunkBytes extent;

  private final InputFile.Handle file;
  private final Workspace space;

  /** Whether a page has been loaded since this was last cleared. */
  boolean loaded;

  private long position;
  private long entriesLeft;
  private Page dictionary;

  Pages(InputFile.Handle file, ChunkBytes extent, Workspace space) {
    this.file = file;
    this.extent = extent;
    this.space = space;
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

  /**
   * Called before {@link #next}, which then gives the page in which a row starts. Returns how many
   * rows start in earlier pages.
   */
  long seek(long row, PageMarks marks, RowCounter counter) throws IOException {
    Spot start = new Spot(0, position, entriesLeft, null);
    Mark mark = Objects.requireNonNullElse(marks.find(row), new Mark(start, start));
    while (mark.after().rows() <= row) {
      moveTo(mark.after());
      Page page = next();
      if (page == null) {
        throw DataException.corrupt("it has fewer rows than its row group");
      }
      long rows = mark.after().rows() + counter.rowsIn(page);
      mark = new Mark(mark.after(), new Spot(rows, position, entriesLeft, dictionary));
      marks.add(mark);
    }
    moveTo(mark.before());
    return mark.before().rows();
  }

  Page dictionary() {
    if (dictionary == null) {
      throw DataException.corrupt("a page needs a dictionary, and there is none");
    }
    return dictionary;
  }

  /** Returns a page's bytes, decompressed, in memory of {@code home}. The caller closes them. */
  Loaded load(Page page, Workspace home) throws IOException {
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
    if (plain) {
      return read(page, header.compressed_page_size, home);
    }
    return fill(
        header.uncompressed_page_size,
        home,
        room -> {
          ByteBuffer lent = file.lend(page.start, header.compressed_page_size);
          if (lent != null) {
            checkSum(page, lent.slice());
            decompress(lent, levels, room);
            return;
          }
          try (Loaded stored = read(page, header.compressed_page_size, home)) {
            decompress(stored.bytes(), levels, room);
          }
        });
  }

  /**
   * Returns at least the repetition levels of a page. The second version has them first and
   * uncompressed, but its checksum is of the whole page.
   */
  Loaded loadLevels(Page page) throws IOException {
    PageHeader header = page.header;
    if (header.type == PageType.DATA_PAGE || header.isSetCrc()) {
      return load(page, space);
    }
    loaded = true;
    int length = header.data_page_header_v2.repetition_levels_byte_length;
    return read(page, Math.max(0, Math.min(length, header.compressed_page_size)), space);
  }

  private void moveTo(Spot spot) {
    position = spot.position();
    entriesLeft = spot.entriesLeft();
    dictionary = spot.dictionary();
  }

  private Loaded read(Page page, int size, Workspace home) throws IOException {
    return fill(
        size,
        home,
        room -> {
          file.read(page.start, room.bytes());
          checkSum(page, room.bytes());
        });
  }

  private static void checkSum(Page page, ByteBuffer bytes) {
    if (page.header.isSetCrc()) {
      CRC32 sum = new CRC32();
      sum.update(bytes);
      if ((int) sum.getValue() != page.header.crc) {
        throw DataException.corrupt("the page at byte %d fails its checksum", page.start);
      }
    }
  }

  private void decompress(ByteBuffer stored, int levels, Loaded room) throws IOException {
    // This copy also checks that the levels lie within both buffers.
    room.bytes().put(0, stored, 0, levels);
    long from = RawMemory.addressOf(stored, 1) + levels;
    long to = room.buffer.address() + levels;
    if (extent.codec() == null || extent.codec() == CompressionCodec.LZO) {
      throw DataException.corrupt("its codec is LZO or unknown, and is not supported");
    }
    Codec codec = Codec.valueOf(extent.codec().name());
    if (!codec.decompress(from, stored.limit() - levels, to, room.whole.limit() - levels)) {
      throw DataException.corrupt(
          "a page does not have the %d bytes that its header claims", room.whole.limit());
    }
  }

  private static Loaded fill(int size, Workspace home, Writer writer) throws IOException {
    home.checkShare(size, "A page of a column", REMEDY);
    Buffer buffer = home.allocateUnpinned(size);
    Loaded room = new Loaded(buffer, RawMemory.asBuffer(buffer.address(), size, buffer));
    try {
      writer.write(room);
      return room;
    } catch (IOException | RuntimeException | Error e) {
      room.close();
      throw e;
    }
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
    } else if (Math.max(stored, unpacked) > space.limit()) {
      throw DataException.corrupt(
          "a page claims %d bytes, and the loader's memory_limit is %d (raise that, if the page is"
              + " sound)",
          Math.max(stored, unpacked), space.limit());
    }
  }
}
