package org.pybridge.internal.dealing;

import java.util.List;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.Shard;
import org.pybridge.internal.Access;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Columnar;
import org.pybridge.internal.dataset.Divisible;
import org.pybridge.internal.dataset.Share;
import org.pybridge.internal.pipeline.Stage;
import org.pybridge.internal.pipeline.Staging;
import org.pybridge.internal.schema.Choice;

/**
 * One shard of one epoch. A loader's stage takes its columns. For any other caller it runs a stage
 * of its own, which gives every column as it comes.
 */
@SuppressWarnings("try")
public final class DealtRows implements BatchIterator, Columnar, Divisible {
  /** The rows of a batch where no loader says. */
  static final int BATCH_ROWS = 1024;

  private final String name;
  private final RowGroups groups;
  private final Order order;
  private Share share;
  private Choice choice;
  private Stage own;

  /** Whether the stage is its own, whose caller may not want every row. */
  private boolean plain;

  private boolean begun;
  private boolean closed;

  /** {@code name} names the source in errors. */
  public DealtRows(String name, RowGroups groups, Shard shard) {
    this.name = name;
    this.groups = groups;
    order = new Order(groups.sizes(), shard);
    share = Share.of(order.rows(), shard.index(), shard.count());
  }

  @Override
  public long totalRows() {
    return order.rows();
  }

  @Override
  public void take(Share range) {
    share = range;
  }

  @Override
  public ChunkReader columns(Selection selection, Workspace space) throws Exception {
    choice = groups.choose(selection, !plain);
    return new RangeReader(order, share, groups.opener(choice, space));
  }

  @Override
  public boolean nextBatch(Batch batch) throws Exception {
    begun = true;
    int earlier = batch.names().size();
    if (!stage().nextBatch(batch)) {
      return false;
    }
    List<String> names = batch.names();
    for (String column : names.subList(earlier, names.size())) {
      if (choice.isRounded(column)) {
        Access.INSIDES.markRounded(batch, column);
      }
    }
    return true;
  }

  @Override
  public long skip(long batches) throws Exception {
    // A stage can seek only before its first batch.
    return begun ? BatchIterator.super.skip(batches) : stage().skip(Math.max(batches, 0));
  }

  @Override
  public void close() throws Exception {
    closed = true;
    if (own != null) {
      own.close();
    }
  }

  private Stage stage() throws Exception {
    if (closed) {
      throw new IllegalStateException("This iterator of " + name + " is closed. Open another.");
    } else if (own == null) {
      plain = true;
      Staging staging = new Staging(name, Selection.ALL, BATCH_ROWS, false, false, 0);
      own = Stage.over(this, staging, 0, new Workspace(), () -> false, null);
    }
    return own;
  }
}
