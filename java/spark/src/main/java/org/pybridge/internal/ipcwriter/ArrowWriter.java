package org.pybridge.internal.ipcwriter;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.ipcwriter.ArrowMetadata.Block;

/** Writes Arrow's IPC file format, uncompressed, with every buffer aligned for mapping. */
public final class ArrowWriter {
  private static final byte[] MAGIC = "ARROW1".getBytes(US_ASCII);
  private static final int CONTINUATION = -1;

  private final ByteSink sink;
  private final List<String> names;
  private final List<ArrowType> types;
  private final List<Block> batches = new ArrayList<>();

  /** Writes nothing yet, and so cannot fail. */
  public ArrowWriter(ByteSink sink, List<String> names, List<ArrowType> types) {
    this.sink = sink;
    this.names = names;
    this.types = types;
  }

  /** Writes a record batch, with a column of each type. */
  public void write(long rows, List<Column> columns) {
    start();
    ArrowBody body = new ArrowBody(sink, columns);
    long offset = sink.position();
    int headerBytes =
        writeMessage(new ArrowMetadata().batchMessage(rows, body.nodes, body.buffers, body.bytes));
    body.write();
    batches.add(new Block(offset, headerBytes, body.bytes));
  }

  /** Ends the file with a footer that has this one item of metadata. */
  public void finish(String key, String value) {
    start();
    writeInt(CONTINUATION);
    writeInt(0);
    byte[] footer = new ArrowMetadata().footer(names, types, batches, key, value);
    sink.write(footer);
    writeInt(footer.length);
    sink.write(MAGIC);
    sink.flush();
  }

  private void start() {
    if (sink.position() == 0) {
      sink.write(MAGIC);
      sink.zeros(Long.BYTES - MAGIC.length);
      writeMessage(new ArrowMetadata().schemaMessage(names, types));
    }
  }

  /** Pads it so that a body starts aligned, and returns all the bytes that it took. */
  private int writeMessage(byte[] message) {
    int prefix = 2 * Integer.BYTES;
    int padding = ArrowBody.padding(sink.position() + prefix + message.length);
    writeInt(CONTINUATION);
    writeInt(message.length + padding);
    sink.write(message);
    sink.zeros(padding);
    return prefix + message.length + padding;
  }

  private void writeInt(int value) {
    ByteBuffer bytes = ByteBuffer.allocate(Integer.BYTES).order(ByteOrder.LITTLE_ENDIAN);
    sink.write(bytes.putInt(value).array());
  }
}
