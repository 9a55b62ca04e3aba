package org.pybridge.internal.pipeline;

import static org.pybridge.internal.Access.INSIDES;

import org.pybridge.Batch;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Workspace;

/**
 * Puts chunks into one batch as they are, where no stage reads them.
 *
 * @param space for the chunks' buffers, which the batch can then take over
 */
public record Filler(Batch batch, Workspace space) {
  public Filler(Batch batch) {
    this(batch, new Workspace());
    space.beginBatch(INSIDES.allocator(batch));
  }

  /** Adds a chunk's fields. The chunk stays the caller's. */
  public void add(Chunk chunk) {
    try (Table table = Shaper.shape(chunk, 0, -1, space)) {
      Output.addAll(table, batch);
    }
  }
}
