package org.pybridge.internal.ipc;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CancellationException;
import java.util.stream.IntStream;
import org.apache.arrow.flatbuf.Block;
import org.apache.arrow.flatbuf.CompressionType;
import org.apache.arrow.flatbuf.DictionaryBatch;
import org.apache.arrow.flatbuf.Footer;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.MetadataVersion;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.flatbuf.Schema;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.arrow.ArrowSchema;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.files.Formats;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.files.InputFile.Range;
import org.pybridge.internal.files.Step;

/**
 * The messages of a file in either IPC format, found without reading their bodies. Each size is
 * compared with the file's before it is used, which Arrow's own readers do not do.
 *
 * <p>Flatbuffers are decoded as they are accessed, so damage may show as any {@link
 * RuntimeException}, here or in a caller. The caller works within {@link #checked}.
 */
final class IpcFile implements Closeable {
  /** A message whose body, from the byte {@code body} on, lies within the file. */
  record Frame(long position, Message message, long body) {
    DictionaryBatch dictionary() {
      return (DictionaryBatch) message.header(new DictionaryBatch());
    }

    /** The rows of a record batch, or the values of a dictionary. */
    RecordBatch batch() {
      return message.headerType() == MessageHeader.DictionaryBatch
          ? dictionary().data()
          : (RecordBatch) message.header(new RecordBatch());
    }

    /** A {@code CompressionType}, or {@link #PLAIN}. Arrow 0.17 gave it in the metadata. */
    int codec() {
      if (batch().compression() != null) {
        return Byte.toUnsignedInt(batch().compression().codec());
      }
      String name =
          ArrowSchema.metadata(message.customMetadataLength(), message::customMetadata)
              .get("ARROW:experimental_compression");
      return switch (name == null ? "uncompressed" : name.toLowerCase(Locale.ROOT)) {
        case "uncompressed" -> PLAIN;
        case "lz4", "lz4_frame" -> CompressionType.LZ4_FRAME;
        case "zstd" -> CompressionType.ZSTD;
        default -> throw DataException.corrupt("a message has the unknown codec " + name);
      };
    }

    long end() {
      return body + message.bodyLength();
    }
  }

  static final int PLAIN = -1;

  private static final String MAGIC = "ARROW1";

  /** Comes before each message's length since Arrow 0.15. */
  private static final int CONTINUATION = -1;

  /** Some writers pad the magic at the start to this many bytes. */
  private static final int MOST_ALIGNMENT = 64;

  private static final int HEADERS_AT_ONCE = 32;
  private static final int MOST_HEAD_BYTES = 4096;

  final InputFile input;
  final InputFile.Handle handle;
  private final long size;

  /** Null in the stream format. */
  private Footer footer;

  private int nextDictionary;
  private int nextRecordBatch;
  private long nextInStream;

  /** What is first read of a message. A stream's are mostly as long as the one before. */
  private int headBytes = Long.BYTES;

  /** Where the message or footer that was last reached starts. */
  private long place;

  IpcFile(InputFile input) throws IOException {
    this(input, input.open());
  }

  /** Takes over the handle. */
  IpcFile(InputFile input, InputFile.Handle handle) {
    this.input = input;
    this.handle = handle;
    size = input.length();
  }

  /** Whether this has the file format, whose footer lists the messages. */
  boolean isIndexed() {
    return footer != null;
  }

  /** The value of a key in the footer's metadata, or null. */
  String noted(String key) {
    return footer == null
        ? null
        : ArrowSchema.metadata(footer.customMetadataLength(), footer::customMetadata).get(key);
  }

  /** Must be called first, and once. */
  Schema readSchema() throws IOException {
    if (size == 0) {
      throw DataException.corrupt("it is empty");
    }
    String start = handle.text(0, (int) Math.min(size, MAGIC.length()));
    if (MAGIC.startsWith(start)) {
      return readFooter().schema();
    } else if (start.startsWith("\377\377\377\377".substring(0, Math.min(4, start.length())))) {
      return schemaOfStream();
    }
    // A stream from before Arrow 0.15 has no mark: only a schema tells it from any other file.
    try {
      return schemaOfStream();
    } catch (LoaderException | CancellationException unread) {
      throw unread;
    } catch (RuntimeException e) {
      throw new IOException(
          input
              + " is not an Arrow IPC file or stream, or its start is damaged. "
              + Formats.advice(input, handle, "Arrow")
                  .orElse("Write it with pyarrow.ipc or as Feather 2."));
    }
  }

  /** Returns the next dictionary or record batch, or null. A dictionary comes before its users. */
  Frame next() throws IOException {
    if (footer == null) {
      return nextOfStream();
    } else if (nextDictionary < footer.dictionariesLength()) {
      return listed(footer.dictionaries(nextDictionary++), MessageHeader.DictionaryBatch);
    } else if (nextRecordBatch < footer.recordBatchesLength()) {
      if (nextRecordBatch % HEADERS_AT_ONCE == 0) {
        handle.expect(
            IntStream.range(nextRecordBatch, footer.recordBatchesLength())
                .limit(HEADERS_AT_ONCE)
                .mapToObj(i -> footer.recordBatches(i))
                .map(block -> new Range(block.offset(), block.offset() + block.metaDataLength())));
      }
      return listed(footer.recordBatches(nextRecordBatch++), MessageHeader.RecordBatch);
    }
    return null;
  }

  /** In the file format, passes over record batches unread, and returns how many there were. */
  int seek(long batches) {
    int passed = (int) Math.min(batches, footer.recordBatchesLength() - nextRecordBatch);
    nextRecordBatch += passed;
    return passed;
  }

  /** Returns a message that an earlier reading of the file found. */
  Frame revisit(long position) throws IOException {
    Frame frame = position < size ? frameAt(position) : null;
    if (frame == null) {
      throw DataException.corrupt("a message that was there is gone");
    }
    return frame;
  }

  /** Runs a step that looks at the file's bytes, and names the file if they are wrong. */
  <T> T checked(Step<T> step) throws IOException {
    try {
      return step.run();
    } catch (LoaderException refusal) {
      boolean named = refusal.kind == LoaderException.Kind.STORAGE;
      throw named
          ? refusal
          : new LoaderException(refusal.kind, input + ": " + refusal.getMessage());
    } catch (CancellationException e) {
      throw e;
    } catch (RuntimeException e) {
      throw damaged(e);
    }
  }

  IOException damaged(RuntimeException symptom) {
    String finding =
        symptom instanceof DataException ? symptom.getMessage() : "its metadata is unreadable";
    String message = "%s is damaged or cut short (from byte %d): %s. Copy or write it again.";
    return new IOException(message.formatted(input, place, finding), symptom);
  }

  @Override
  public void close() throws IOException {
    handle.close();
  }

  private Footer readFooter() throws IOException {
    long end = size - MAGIC.length() - Integer.BYTES;
    if (end < Long.BYTES || !handle.text(end + Integer.BYTES, MAGIC.length()).equals(MAGIC)) {
      place = size;
      throw DataException.corrupt(
          "the end of input comes before the footer, which a writer adds as it closes");
    }
    place = end;
    int length = handle.bytes(end, Integer.BYTES).getInt(0);
    checkFits("the footer", length, end - Long.BYTES);
    place = end - length;
    footer = Footer.getRootAsFooter(handle.bytes(place, length));
    if (footer.dictionariesLength() < 0 || footer.recordBatchesLength() < 0) {
      throw DataException.corrupt("the footer lists a negative number of messages");
    }
    List<Block> blocks = new ArrayList<>();
    for (int i = 0; i < footer.dictionariesLength(); i++) {
      blocks.add(beforeFooter(footer.dictionaries(i)));
    }
    for (int i = 0; i < footer.recordBatchesLength(); i++) {
      blocks.add(beforeFooter(footer.recordBatches(i)));
    }
    checkListedOnce(blocks, place);
    return footer;
  }

  /** A footer that repeats a record batch, or leaves one out, would change an epoch's rows. */
  private void checkListedOnce(List<Block> blocks, long footerStart) throws IOException {
    blocks.sort(Comparator.comparingLong(Block::offset));
    long end = Long.BYTES;
    while (end < Math.min(MOST_ALIGNMENT, footerStart)
        && handle.bytes(end, Long.BYTES).getLong(0) == 0) {
      end += Long.BYTES;
    }
    long last = -1;
    for (Block block : blocks) {
      if (block.offset() == last) {
        throw DataException.corrupt("the footer lists the message at byte %d twice", last);
      }
      checkNoRecordBatch(end, block.offset());
      last = block.offset();
      end = last + block.metaDataLength() + block.bodyLength();
    }
    checkNoRecordBatch(/* start= */ end, /* end= */ footerStart);
    place = footerStart;
  }

  private void checkNoRecordBatch(long start, long end) throws IOException {
    boolean found = false;
    try {
      for (Frame frame; !found && end - start > Long.BYTES; start = frame.end()) {
        frame = frameAt(start);
        if (frame == null) {
          return;
        }
        found = frame.message().headerType() == MessageHeader.RecordBatch;
      }
    } catch (LoaderException | CancellationException unread) {
      throw unread;
    } catch (RuntimeException noMessage) {
      // Writers may leave anything between messages, and some leave a schema with no length.
      return;
    }
    if (found) {
      throw DataException.corrupt("the footer does not list the record batch there");
    }
  }

  private Block beforeFooter(Block block) {
    if (block.offset() < MAGIC.length() || block.offset() > place) {
      throw DataException.corrupt("the footer lists a message at byte " + block.offset());
    }
    long room = place - block.offset();
    checkFits("a message in the footer", block.metaDataLength(), room);
    checkFits("a message's body in the footer", block.bodyLength(), room - block.metaDataLength());
    return block;
  }

  private Frame listed(Block block, byte type) throws IOException {
    Frame frame = frameAt(block.offset());
    if (frame == null
        || frame.message().headerType() != type
        || frame.body() != block.offset() + block.metaDataLength()
        || frame.message().bodyLength() > block.bodyLength()) {
      throw DataException.corrupt("the message there is not the one that the footer lists");
    }
    return frame;
  }

  private Schema schemaOfStream() throws IOException {
    Frame frame = frameAt(0);
    if (frame == null || frame.message().headerType() != MessageHeader.Schema) {
      throw DataException.corrupt("it does not start with a schema");
    }
    nextInStream = frame.end();
    return (Schema) frame.message().header(new Schema());
  }

  private Frame nextOfStream() throws IOException {
    if (nextInStream == size) {
      // The format allows it, but then nothing tells a whole stream from one cut between messages.
      throw new IOException(
          "%s is cut short, or is still being written: its stream has no end marker after %d bytes. Copy it again, or close its writer, which adds the marker."
              .formatted(input, size));
    }
    Frame frame = frameAt(nextInStream);
    if (frame != null) {
      nextInStream = frame.end();
      headBytes =
          (int) Math.max(Math.min(frame.body() - frame.position(), MOST_HEAD_BYTES), Long.BYTES);
    } else if (size - nextInStream >= 2 * Long.BYTES) {
      // Zeros in place of a message look like the marker, and would end the epoch early.
      throw DataException.corrupt(
          "the stream ends there, %d bytes before the file does. If streams were joined, keep each"
              + " in a file of its own",
          size - nextInStream);
    }
    return frame;
  }

  /** Returns null at a stream's end marker. */
  private Frame frameAt(long position) throws IOException {
    place = position;
    ByteBuffer prefix = handle.bytes(position, (int) Math.min(headBytes, size - position));
    int lengthAt = prefix.limit() >= 4 && prefix.getInt(0) == CONTINUATION ? 4 : 0;
    if (prefix.limit() < lengthAt + Integer.BYTES) {
      throw DataException.corrupt("the end of input comes %d bytes into a message", prefix.limit());
    }
    int length = prefix.getInt(lengthAt);
    if (length == 0) {
      return null;
    }
    int before = lengthAt + Integer.BYTES;
    long start = position + before;
    checkFits("a message", length, size - start);
    Message message =
        Message.getRootAsMessage(
            length <= prefix.limit() - before
                ? prefix.slice(before, length)
                : handle.bytes(start, length));
    if (message.version() < MetadataVersion.V4) {
      throw DataException.corrupt("a message has no version, or one from before Arrow 0.8");
    }
    checkFits("a message's body", message.bodyLength(), size - start - length);
    return new Frame(position, message, start + length);
  }

  private static void checkFits(String what, long bytes, long room) {
    if (bytes < 0 || bytes > room) {
      throw DataException.corrupt(
          "%s claims %d bytes, and there are %d before the end of input", what, bytes, room);
    }
  }
}
