package org.pybridge.internal.pipeline;

import static org.pybridge.internal.Access.INSIDES;

import org.pybridge.Batch;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Workspace;

/** Puts chunks into one batch as they are, where no stage reads them. */
public final class Filler {
  private final Batch batch;
  private final Workspace space = new Workspace();

  public Filler(Batch batch) {
    this.batch = batch;
    space.beginBatch(INSIDES.allocator(batch));
  }

  public Batch batch() {
    return batch;
  }

  /** For the chunks' buffers, which the batch can then take over. */
  public Workspace space() {
    return space;
  }

  /** Adds a chunk's fields. The chunk stays the caller's. */
  public void add(Chunk chunk) {
    try (Table table = Shaper.shape(chunk, 0, -1, space)) {
      Output.addAll(table, batch);
    }
  }
}
