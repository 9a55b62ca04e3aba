/**
 * Makes batches from the rows of any source: fields, shuffling and batching.
 *
 * <p>A {@link org.pybridge.internal.dataset.ChunkReader} gives a source's rows as typed columns.
 * The {@code Shaper} turns columns into the fields that were asked for, a {@code Shuffle} may
 * reorder their rows, and the {@link org.pybridge.internal.pipeline.Stage} cuts and joins them into
 * batches. All of it runs on one worker's thread. Memory that needs no change passes through with
 * no copy.
 */
package org.pybridge.internal.pipeline;
