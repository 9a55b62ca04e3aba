import java.nio.file.Path;
import java.util.List;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.DType;
import org.pybridge.Shard;
import org.pybridge.Tensor;
import org.pybridge.arrow.ParquetSource;

/** Click logs, with a feature that Java adds: the item crossed with the day of the week. */
public final class Features implements BatchSource {
  private final ParquetSource logs;
  private final int buckets;

  public Features(Path folder, int buckets) {
    logs = new ParquetSource(List.of(folder), List.of("day", "item", "seen", "label"));
    this.buckets = buckets;
  }

  @Override
  public BatchIterator open(Shard shard) throws Exception {
    BatchIterator rows = logs.open(shard);
    return new BatchIterator() {
      @Override
      public boolean nextBatch(Batch batch) throws Exception {
        if (!rows.nextBatch(batch)) {
          return false;
        }
        Tensor day = batch.get("day");
        Tensor item = batch.get("item");
        Tensor cross = batch.empty("cross", DType.INT64, item.numel());
        for (long row = 0; row < item.numel(); row++) {
          cross.putLong(row, Math.floorMod(item.getLong(row) * 7 + day.getLong(row) % 7, buckets));
        }
        return true;
      }

      @Override
      public long skip(long batches) throws Exception {
        return rows.skip(batches);
      }

      @Override
      public void close() throws Exception {
        rows.close();
      }
    };
  }
}
