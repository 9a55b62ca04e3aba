package org.pybridge.internal.arrow;

import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Workspace;

/**
 * Where converted values go.
 *
 * @param chunk owns what is allocated
 * @param mayView whether a column may point into the arrays, which then must outlive the chunk
 */
public record Room(Workspace space, Chunk chunk, boolean mayView) {
  Buffer allocate(long count, long width) {
    Faults.throwPending();
    return chunk.own(space.allocate(Math.multiplyExact(count, width)));
  }
}
