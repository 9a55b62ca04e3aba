/**
 * The one conversion from Arrow's types to columns, for arrays from any reader.
 *
 * <p>An {@code ArrowSchema} is a list of {@code ArrowLeaf}s. A reader gives an {@code ArrowArray}
 * for each leaf of each record batch, {@code Runs} say which of their rows are wanted, and a {@code
 * Conversion} makes the chunk. It needs no Arrow allocator.
 */
package org.pybridge.internal.arrow;
