package org.pybridge.internal.pipeline;

import static org.pybridge.internal.Access.INSIDES;

import org.pybridge.Batch;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Workspace;

/** Puts chunks into one batch as they are, where no stage reads them. */
public final class Filler {
  private final Batch batch;
  private final Workspace space = new Workspace();

  public Filler(Batch batch) {
    this.batch = batch;
    space.beginBatch(INSIDES.allocator(batch));
  }

  /** For the chunks' buffers, which the batch can then take over. */
  public Workspace space() {
    return space;
  }

  /** Adds a chunk's fields, with their types. The chunk stays the caller's. */
  public void add(Chunk chunk) {
    chunk.inputs.forEach(input -> add(chunk, input));
    noteTypes(chunk);
  }

  /** For fields that were added one by one, or that the batch got in another way. */
  public void noteTypes(Chunk chunk) {
    chunk.types.forEach(own -> note(batch, own.column(), own.type()));
  }

  public void add(Chunk chunk, Chunk.Input input) {
    try (Table table = new Table(space)) {
      table.add(Shaper.part(chunk, input, 0, input.rows(), table, true));
      Output.addAll(table, batch);
    }
  }

  /**
   * Notes what a field was stored as. A loader which gets the batch through a user's code can then
   * compare its unit between workers, and takes no rounded decimal for exact.
   */
  public static void note(Batch batch, String name, Element type) {
    INSIDES.note(batch, name, type, type.kind() == Element.Kind.DECIMAL);
  }
}
