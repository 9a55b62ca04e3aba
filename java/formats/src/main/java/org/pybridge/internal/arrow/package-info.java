/**
 * The one conversion from Arrow's types to the stage's columns, for arrays from any reader.
 *
 * <p>A schema is a list of {@link org.pybridge.internal.arrow.ArrowLeaf}s, each with a {@link
 * org.pybridge.internal.arrow.ArrayType}. A reader gives an {@link
 * org.pybridge.internal.arrow.ArrowArray} for each leaf of each record batch, {@link
 * org.pybridge.internal.arrow.Runs} say which of their rows are wanted, and {@link
 * org.pybridge.internal.arrow.Conversion} makes the chunk. It needs no Arrow allocator.
 */
package org.pybridge.internal.arrow;
