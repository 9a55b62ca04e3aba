package org.pybridge.arrow;

import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.flatbuf.Buffer;
import org.apache.arrow.flatbuf.FieldNode;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.MetadataVersion;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.BitVectorHelper;
import org.pybridge.arrow.IpcSchema.Span;
import org.pybridge.arrow.Layout.Kind;

/**
 * Checks a record batch's message, and throws {@link Damage}. It reads no file and allocates no
 * buffer: the constructor and {@link #column} need only the metadata, and {@link #checkBuffers}
 * takes memory from anywhere.
 *
 * <p>After all three, every read that an array's length and offsets lead to is within its buffers.
 * Arrow Java checks none of this: it grows a short buffer to fit, and fills it with zeros. Indices
 * into a dictionary and the encoding of text are checked where they are read.
 */
final class MessageCheck {
  /** Where a buffer is in a message's body. */
  record Extent(long offset, long length) {
    long end() {
      return offset + length;
    }
  }

  /**
   * One array of a column.
   *
   * @param nulls {@link #UNCOUNTED} if the writer did not count them
   * @param child a list's elements, and otherwise null
   */
  record Part(
      String column, Layout layout, int length, int nulls, List<Extent> buffers, Part child) {
    Damage damage(String predicate) {
      return new Damage("the column \"" + column + "\" " + predicate);
    }
  }

  static final int UNCOUNTED = -1;

  /** Text of up to this many bytes is in its view. */
  static final int INLINE = 12;

  private final RecordBatch batch;
  private final boolean unionsHaveValidity;

  /** For each array of views, and then the end, how many buffers of text the earlier ones have. */
  private final int[] textBuffersBefore;

  /** {@code whole} is what the schema calls for, or null if that is unknown. */
  MessageCheck(Message message, RecordBatch batch, Span whole) {
    this.batch = batch;
    unionsHaveValidity = message.version() < MetadataVersion.V5;
    if (batch.length() < 0 || batch.length() > Integer.MAX_VALUE) {
      throw new Damage(
          "a record batch claims %d rows, and the most is %d"
              .formatted(batch.length(), Integer.MAX_VALUE));
    }
    checkExtents(message.bodyLength());
    int views = batch.variadicBufferCountsLength();
    if (views < 0 || views > batch.buffersLength()) {
      throw mismatch();
    }
    textBuffersBefore = new int[views + 1];
    for (int i = 0; i < views; i++) {
      long count = batch.variadicBufferCounts(i);
      if (count < 0 || count > batch.buffersLength() - textBuffersBefore[i]) {
        throw mismatch();
      }
      textBuffersBefore[i + 1] = textBuffersBefore[i] + (int) count;
    }
    if (whole != null
        && (whole.nodes() != batch.nodesLength()
            || whole.views() != views
            || buffersIn(whole) != batch.buffersLength())) {
      throw mismatch();
    }
  }

  int rows() {
    return (int) batch.length();
  }

  /** Returns the column that comes after {@code before}. */
  Part column(String name, Layout layout, Span before) {
    Part part = part(name, layout, before.nodes(), buffersIn(before), before.views());
    if (part.length() != rows()) {
      throw part.damage("has %d rows in a record batch of %d".formatted(part.length(), rows()));
    }
    return part;
  }

  /** Takes a part's own buffers: uncompressed, in this machine's byte order, and no longer. */
  static void checkBuffers(Part part, List<ArrowBuf> buffers) {
    checkValidity(part, buffers.get(0));
    long length = part.length();
    int width = part.layout().width();
    switch (part.layout().kind()) {
      case BITS -> checkHolds(part, buffers.get(1), (length + 7) / 8);
      case NUMBERS, DECIMALS -> checkHolds(part, buffers.get(1), length * width);
      case TEXT -> checkOffsets(part, buffers.get(1), buffers.get(2).capacity());
      case VIEWS -> checkViews(part, buffers);
      case LISTS -> checkOffsets(part, buffers.get(1), part.child().length());
      case FIXED_LISTS -> {
        if (part.child().length() < length * width) {
          throw part.damage(
              "has %d values where %d are needed".formatted(part.child().length(), length * width));
        }
      }
    }
  }

  /** Buffers that overlapped would make tensors that overwrite each other. */
  private void checkExtents(long body) {
    long end = 0;
    Buffer buffer = new Buffer();
    for (int i = 0; i < batch.buffersLength(); i++) {
      long length = batch.buffers(buffer, i).length();
      if (length != 0) {
        if (length < 0 || buffer.offset() < end || length > body - buffer.offset()) {
          throw new Damage(
              "a buffer claims %d bytes from byte %d of a body in which bytes %d to %d are left"
                  .formatted(length, buffer.offset(), end, body));
        }
        end = buffer.offset() + length;
      }
    }
  }

  private int buffersIn(Span span) {
    if (span.views() >= textBuffersBefore.length) {
      throw mismatch();
    }
    return span.buffers()
        + textBuffersBefore[span.views()]
        + (unionsHaveValidity ? span.unions() : 0);
  }

  private Part part(String column, Layout layout, int node, int first, int view) {
    int end = first + layout.kind().buffers;
    if (layout.kind() == Kind.VIEWS) {
      end += textBuffersBefore[view + 1] - textBuffersBefore[view];
    }
    if (node >= batch.nodesLength() || end > batch.buffersLength()) {
      throw mismatch();
    }
    FieldNode counts = batch.nodes(node);
    long length = counts.length();
    long nulls = counts.nullCount();
    if (length < 0 || length > Integer.MAX_VALUE || nulls < UNCOUNTED || nulls > length) {
      throw new Damage(
          "the column \"%s\" claims %d values with %d nulls, and the most is %d"
              .formatted(column, length, nulls, Integer.MAX_VALUE));
    }
    List<Extent> buffers = new ArrayList<>(end - first);
    for (int i = first; i < end; i++) {
      Buffer buffer = batch.buffers(i);
      buffers.add(new Extent(buffer.offset(), buffer.length()));
    }
    Part child = layout.child() == null ? null : part(column, layout.child(), node + 1, end, view);
    return new Part(column, layout, (int) length, (int) nulls, buffers, child);
  }

  private static Damage mismatch() {
    return new Damage("a record batch has other columns than the schema");
  }

  private static void checkValidity(Part part, ArrowBuf bitmap) {
    if (part.nulls() <= 0 && bitmap.capacity() == 0) {
      return;
    }
    checkHolds(part, bitmap, (part.length() + 7L) / 8);
    int nulls = BitVectorHelper.getNullCount(bitmap, part.length());
    if (nulls != part.nulls() && part.nulls() != UNCOUNTED) {
      throw part.damage("claims %d nulls and marks %d".formatted(part.nulls(), nulls));
    }
  }

  private static void checkOffsets(Part part, ArrowBuf offsets, long values) {
    if (part.length() == 0) {
      return; // It need have no offset at all.
    }
    int width = part.layout().width();
    checkHolds(part, offsets, (part.length() + 1L) * width);
    long last = 0;
    for (long i = 0; i <= part.length(); i++) {
      long offset = width == Long.BYTES ? offsets.getLong(i * width) : offsets.getInt(i * width);
      if (offset < last || offset > values) {
        throw part.damage(
            "has the offset %d, where only %d to %d are possible".formatted(offset, last, values));
      }
      last = offset;
    }
  }

  private static void checkViews(Part part, List<ArrowBuf> buffers) {
    ArrowBuf bitmap = buffers.get(0);
    ArrowBuf views = buffers.get(1);
    int width = part.layout().width();
    checkHolds(part, views, (long) part.length() * width);
    for (int i = 0; i < part.length(); i++) {
      long at = (long) i * width;
      int length = views.getInt(at);
      boolean isNull = bitmap.capacity() > 0 && BitVectorHelper.get(bitmap, i) == 0;
      if (isNull || (length >= 0 && length <= INLINE)) {
        continue;
      }
      int buffer = views.getInt(at + 8);
      long offset = views.getInt(at + 12);
      if ((length | buffer | offset) < 0
          || buffer >= buffers.size() - 2
          || offset + length > buffers.get(buffer + 2).capacity()) {
        throw part.damage("has a view of %d bytes that is outside its text".formatted(length));
      }
    }
  }

  private static void checkHolds(Part part, ArrowBuf buffer, long bytes) {
    if (buffer.capacity() < bytes) {
      throw part.damage(
          "has a buffer of %d bytes where %d are needed".formatted(buffer.capacity(), bytes));
    }
  }
}
