import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.Shard;
import org.pybridge.arrow.ArrowBatches;

/** The adapter over the reader that its peer also reads. */
public final class ArrowStreams implements BatchSource {
  private final Path path;
  private final BufferAllocator allocator;

  public ArrowStreams(Path path, BufferAllocator allocator) {
    this.path = path;
    this.allocator = allocator;
  }

  @Override
  public BatchIterator open(Shard shard) throws IOException {
    ArrowReader reader = new ArrowStreamReader(FileChannel.open(path), allocator);
    return new ArrowBatches(reader);
  }
}
