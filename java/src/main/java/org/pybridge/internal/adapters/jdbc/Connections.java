package org.pybridge.internal.adapters.jdbc;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Closing;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Scan;

/**
 * One worker's partitions. Each open one has a connection, which the next takes over at its end.
 */
@SuppressWarnings("try") // close() may throw whatever the driver does.
final class Connections implements Dataset.Reader {
  private final Query query;
  private final Scan scan;
  private final List<QueryReader> all = new CopyOnWriteArrayList<>();
  private final List<QueryReader> idle = new ArrayList<>();
  private volatile boolean cancelled;

  Connections(Query query, Scan scan) {
    this.query = query;
    this.scan = scan;
  }

  @Override
  public ChunkReader open(int split, long row) {
    if (idle.isEmpty()) {
      idle.add(new QueryReader(query, scan));
      all.addAll(idle);
    }
    QueryReader reader = idle.remove(idle.size() - 1);
    if (cancelled) {
      reader.cancel();
    }
    return new ChunkReader() {
      private boolean ended;

      @Override
      public Chunk next(int wanted) throws Exception {
        int most = wanted > 0 ? Math.min(wanted, query.batchRows()) : query.batchRows();
        Chunk chunk = ended ? null : reader.read(split, most);
        ended = reader.results.isBetweenPartitions();
        return chunk;
      }

      @Override
      public void close() throws Exception {
        if (ended) {
          idle.add(reader);
        } else if (!cancelled) {
          all.remove(reader);
          reader.close();
        }
      }
    };
  }

  @Override
  public void cancel() {
    cancelled = true;
    all.forEach(QueryReader::cancel);
  }

  @Override
  public void close() throws Exception {
    cancel();
    Closing.all(new ArrayList<>(all));
  }
}
