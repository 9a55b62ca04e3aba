package org.pybridge.internal.ipc;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.apache.arrow.flatbuf.Buffer;
import org.apache.arrow.flatbuf.FieldNode;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.MetadataVersion;
import org.apache.arrow.flatbuf.RecordBatch;
import org.pybridge.internal.arrow.ArrayLayout;
import org.pybridge.internal.arrow.ArrayLayout.Kind;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.files.Damage;
import org.pybridge.internal.ipc.IpcFile.Frame;
import org.pybridge.internal.ipc.IpcSchema.Span;

/**
 * Checks the metadata of a record batch or a dictionary, and throws {@link Damage}. It reads no
 * file and allocates no buffer. Afterwards each buffer is known to lie within the message's body.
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
   * @param nulls {@link ArrowArray#UNCOUNTED} if the writer did not count them
   * @param child a list's items or a struct's member, and otherwise null
   */
  record Part(
      String column, ArrayLayout layout, int length, int nulls, List<Extent> buffers, Part child) {
    Damage damage(String predicate) {
      return Damage.in(column, predicate);
    }
  }

  private final Frame frame;
  private final RecordBatch batch;
  private final boolean unionsHaveValidity;

  /** For each array of views, and then the end, how many buffers of text the earlier ones have. */
  private final int[] textBuffersBefore;

  /** {@code whole} is what the schema calls for, or null if that is unknown. */
  MessageCheck(Frame frame, Span whole) {
    this.frame = frame;
    batch = frame.batch();
    Message message = frame.message();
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
    // No column of a record batch that claims no rows is ever read.
    if (rows() == 0 && batch.nodesLength() > 0 && batch.nodes(0).length() != 0) {
      throw new Damage(
          "a column has %d rows in a record batch of 0".formatted(batch.nodes(0).length()));
    }
  }

  int rows() {
    return (int) batch.length();
  }

  Frame frame() {
    return frame;
  }

  /** Sets a bit for each array that claims a null. */
  void markNulls(BitSet nodes) {
    FieldNode node = new FieldNode();
    for (int i = 0; i < batch.nodesLength(); i++) {
      if (batch.nodes(node, i).nullCount() > 0) {
        nodes.set(i);
      }
    }
  }

  Part column(Stored column) {
    return column(column.leaf().name(), column.layout(), column.starts());
  }

  /** {@code starts} has what comes before each of the column's arrays, the outermost first. */
  Part column(String name, ArrayLayout layout, List<Span> starts) {
    Part part = part(name, layout, starts);
    if (part.length() != rows()) {
      throw part.damage("has %d rows in a record batch of %d".formatted(part.length(), rows()));
    }
    return part;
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

  private Part part(String column, ArrayLayout layout, List<Span> starts) {
    int node = starts.get(0).nodes();
    int first = buffersIn(starts.get(0));
    int view = starts.get(0).views();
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
    if (length < 0
        || length > Integer.MAX_VALUE
        || nulls < ArrowArray.UNCOUNTED
        || nulls > length) {
      throw new Damage(
          "the column \"%s\" claims %d values with %d nulls, and the most is %d"
              .formatted(column, length, nulls, Integer.MAX_VALUE));
    }
    List<Extent> buffers = new ArrayList<>(end - first);
    for (int i = first; i < end; i++) {
      Buffer buffer = batch.buffers(i);
      buffers.add(new Extent(buffer.offset(), buffer.length()));
    }
    Part child =
        starts.size() == 1 ? null : part(column, layout.child(), starts.subList(1, starts.size()));
    return new Part(column, layout, (int) length, (int) nulls, buffers, child);
  }

  private static Damage mismatch() {
    return new Damage("a record batch has other columns than the schema");
  }
}
