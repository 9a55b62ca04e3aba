import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.Shard;
import org.pybridge.arrow.ArrowBatches;

/** Gives each shard an Arrow stream of its own. Any other ArrowReader fits in its place. */
public final class Parts implements BatchSource {
  private final Path folder;

  public Parts(Path folder) {
    this.folder = folder;
  }

  @Override
  public BatchIterator open(Shard shard) throws IOException {
    var file = FileChannel.open(folder.resolve("part-" + shard.index() + ".arrows"));
    var allocator = new RootAllocator();
    return new ArrowBatches(new ArrowStreamReader(file, allocator), allocator);
  }
}
