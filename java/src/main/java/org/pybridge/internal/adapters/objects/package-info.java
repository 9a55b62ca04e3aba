/**
 * Reads a stream of single examples as columns, for the pipeline.
 *
 * <p>{@code Examples} makes one pass over the stream, and a {@code Chain} runs the user's methods
 * on those that a rank keeps. A {@code Collector} copies each example's values as it comes: a
 * {@code Branch} takes a record apart into its members, and each column's {@code Leaf} stores its
 * value in a column builder.
 */
package org.pybridge.internal.adapters.objects;
