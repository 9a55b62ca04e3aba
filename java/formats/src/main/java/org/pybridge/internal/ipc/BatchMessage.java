package org.pybridge.internal.ipc;

import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.apache.arrow.flatbuf.Buffer;
import org.apache.arrow.flatbuf.FieldNode;
import org.apache.arrow.flatbuf.MetadataVersion;
import org.apache.arrow.flatbuf.RecordBatch;
import org.pybridge.internal.arrow.ArrayLayout;
import org.pybridge.internal.arrow.ArrayLayout.Span;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.ArrowArray.Entries;
import org.pybridge.internal.arrow.ArrowArray.Memory;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.files.InputFile.Range;
import org.pybridge.internal.ipc.IpcFile.Frame;

/**
 * A record batch, or a dictionary's values. Making one checks its metadata and reads no body.
 * Afterwards each buffer is known to lie within that body.
 */
final class BatchMessage {
  /** Of rows in a record batch, and of values in an array. */
  private static final int MOST = Integer.MAX_VALUE;

  final Frame frame;
  final int rows;
  final boolean swapped;
  private final RecordBatch batch;

  /** For each array of views, and then the end, how many buffers of text the earlier ones have. */
  private final int[] textBuffersBefore;

  /** {@code whole} is what the schema calls for, or null if that is unknown. */
  BatchMessage(Frame frame, Span whole, boolean swapped) {
    this.frame = frame;
    this.swapped = swapped;
    batch = frame.batch();
    if (batch.length() < 0 || batch.length() > MOST) {
      throw DataException.corrupt(
          "a record batch claims %d rows, and the most is %d", batch.length(), MOST);
    }
    rows = (int) batch.length();
    checkExtents(frame.message().bodyLength());
    int views = batch.variadicBufferCountsLength();
    requireMatch(views >= 0 && views <= batch.buffersLength());
    textBuffersBefore = new int[views + 1];
    for (int i = 0; i < views; i++) {
      long count = batch.variadicBufferCounts(i);
      requireMatch(count >= 0 && count <= batch.buffersLength() - textBuffersBefore[i]);
      textBuffersBefore[i + 1] = textBuffersBefore[i] + (int) count;
    }
    requireMatch(
        whole == null
            || (whole.nodes() == batch.nodesLength()
                && whole.views() == views
                && buffersIn(whole) == batch.buffersLength()));
    // No column of a record batch that claims no rows is ever read.
    if (rows == 0 && batch.nodesLength() > 0 && batch.nodes(0).length() != 0) {
      throw DataException.corrupt(
          "a column has %d rows in a record batch of 0", batch.nodes(0).length());
    }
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

  /** {@code dictionary} is for the innermost array, if that is encoded. */
  ArrowArray column(String name, ArrayLayout layout, Entries dictionary, Body body)
      throws IOException {
    long length = nodeOf(name, layout).length();
    if (length != rows) {
      throw ArrowArray.corrupt(name, "has %d rows in a record batch of %d", length, rows);
    }
    return array(name, layout, dictionary, body);
  }

  /** The values of a column's innermost array, which may be indices into a dictionary. */
  long values(String name, ArrayLayout layout) {
    boolean last = layout.kind().isEncoded() || layout.child() == null;
    return last ? nodeOf(name, layout).length() : values(name, layout.child());
  }

  /** Where in the file a column's buffers are, but for empty ones. */
  List<Range> buffers(ArrayLayout layout) {
    List<Range> ranges = ownBuffers(layout);
    ranges.removeIf(buffer -> buffer.start() == buffer.end());
    if (!layout.kind().isEncoded() && layout.child() != null) {
      ranges.addAll(buffers(layout.child()));
    }
    return ranges;
  }

  /** What a column's buffers claim to have uncompressed. It reads only those claims. */
  double plainBytes(ArrayLayout layout, InputFile.Handle file) throws IOException {
    double bytes = 0;
    for (Range buffer : buffers(layout)) {
      long length = buffer.end() - buffer.start();
      boolean claims = frame.codec() != IpcFile.PLAIN && length >= Long.BYTES;
      long claim = claims ? file.bytes(buffer.start(), Long.BYTES).getLong() : 0;
      bytes += (double) Math.max(claim, length);
    }
    return bytes;
  }

  private ArrowArray array(String name, ArrayLayout layout, Entries dictionary, Body body)
      throws IOException {
    FieldNode node = nodeOf(name, layout);
    int codec = frame.codec();
    List<Memory> buffers = new ArrayList<>();
    for (Range buffer : ownBuffers(layout)) {
      long bytes = buffer.end() - buffer.start();
      buffers.add(bytes == 0 ? Memory.NONE : body.memory(buffer.start(), bytes, codec, name));
    }
    boolean encoded = layout.kind().isEncoded();
    ArrowArray child =
        encoded || layout.child() == null ? null : array(name, layout.child(), dictionary, body);
    Entries own = encoded ? dictionary : null;
    return new ArrowArray(
        name, layout, node.length(), node.nullCount(), buffers, child, own, swapped);
  }

  /** Where in the file one array's buffers are. */
  private List<Range> ownBuffers(ArrayLayout layout) {
    List<Range> ranges = new ArrayList<>();
    int end = buffersIn(layout.start().plus(layout.kind()));
    requireMatch(end <= batch.buffersLength());
    for (int i = buffersIn(layout.start()); i < end; i++) {
      Buffer buffer = batch.buffers(i);
      long start = frame.body() + buffer.offset();
      ranges.add(new Range(start, start + buffer.length()));
    }
    return ranges;
  }

  private FieldNode nodeOf(String name, ArrayLayout layout) {
    requireMatch(layout.start().nodes() < batch.nodesLength());
    FieldNode node = batch.nodes(layout.start().nodes());
    long length = node.length();
    long nulls = node.nullCount();
    if (length < 0 || length > MOST || nulls < ArrowArray.UNCOUNTED || nulls > length) {
      throw ArrowArray.corrupt(
          name, "claims %d values with %d nulls, and the most is %d", length, nulls, MOST);
    }
    return node;
  }

  /** Buffers that overlapped would make tensors that overwrite each other. */
  private void checkExtents(long body) {
    long end = 0;
    Buffer buffer = new Buffer();
    for (int i = 0; i < batch.buffersLength(); i++) {
      long length = batch.buffers(buffer, i).length();
      if (length != 0 && (length < 0 || buffer.offset() < end || length > body - buffer.offset())) {
        throw DataException.corrupt(
            "a buffer claims %d bytes from byte %d of a body in which bytes %d to %d are left",
            length, buffer.offset(), end, body);
      }
      end = length == 0 ? end : buffer.offset() + length;
    }
  }

  private int buffersIn(Span span) {
    requireMatch(span.views() < textBuffersBefore.length);
    boolean unionsHaveValidity = frame.message().version() < MetadataVersion.V5;
    return span.buffers()
        + textBuffersBefore[span.views()]
        + (unionsHaveValidity ? span.unions() : 0);
  }

  private static void requireMatch(boolean matches) {
    if (!matches) {
      throw DataException.corrupt("a record batch has other columns than the schema");
    }
  }
}
