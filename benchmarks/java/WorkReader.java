import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Scanner;
import java.util.stream.IntStream;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.c.Data;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** The work as Arrow batches. Each field is one binary value, which spares Arrow any zeroing. */
public final class WorkReader extends ArrowReader {
  private static final BufferAllocator ALLOCATOR = new RootAllocator();

  private final Work work;
  private final int count;
  private int next;

  private WorkReader(Work work, int count) {
    super(ALLOCATOR);
    this.work = work;
    this.count = count;
  }

  /** Fills in an {@code ArrowArrayStream} of the C Data Interface. */
  public static void export(Work work, int count, long address) {
    Data.exportArrayStream(ALLOCATOR, new WorkReader(work, count), ArrowArrayStream.wrap(address));
  }

  /** Writes a stream to standard output for each count on standard input. */
  public static void main(String[] args) throws IOException {
    int[] sizes = IntStream.range(1, 4).map(i -> Integer.parseInt(args[i])).toArray();
    Work work = new Work(args[0], sizes[0], sizes[1], sizes[2]);
    OutputStream out = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 20);
    for (Scanner counts = new Scanner(System.in); counts.hasNextInt(); ) {
      try (WorkReader reader = new WorkReader(work, counts.nextInt())) {
        var writer = new ArrowStreamWriter(reader.getVectorSchemaRoot(), null, out);
        while (reader.loadNextBatch()) {
          writer.writeBatch();
        }
        writer.end();
        out.flush();
      }
    }
  }

  @Override
  public boolean loadNextBatch() throws IOException {
    if (next == count) {
      return false;
    }
    VectorSchemaRoot root = getVectorSchemaRoot();
    work.fill(
        next++,
        (field, bytes) -> {
          try (ArrowBuf offsets = ALLOCATOR.buffer(8);
              ArrowBuf data = ALLOCATOR.buffer(bytes)) {
            offsets.setInt(0, 0);
            offsets.setInt(4, bytes);
            List<ArrowBuf> buffers = List.of(ALLOCATOR.getEmpty(), offsets, data);
            root.getVector(field).loadFieldBuffers(new ArrowFieldNode(1, 0), buffers);
            return data.nioBuffer(0, bytes);
          }
        });
    root.setRowCount(1);
    return true;
  }

  @Override
  public long bytesRead() {
    return 0;
  }

  @Override
  protected void closeReadSource() {}

  @Override
  protected Schema readSchema() {
    return new Schema(
        IntStream.range(0, work.buffers())
            .mapToObj(i -> Field.notNullable("x" + i, ArrowType.Binary.INSTANCE))
            .toList());
  }
}
