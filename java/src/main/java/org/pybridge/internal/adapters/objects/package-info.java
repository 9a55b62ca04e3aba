/**
 * Reads a stream of single examples as columns, for the pipeline.
 *
 * <p>{@code Examples} makes one pass over the stream. A {@code Collector} copies each example's
 * values as it comes: a {@code Branch} takes a record apart into its {@code Members}, and each
 * column's {@code Leaf} stores its value in a column builder. A {@code ValueType} says what a class
 * holds. Scala, Kotlin and Avro are known by the names of their types, so none of them is a
 * dependency.
 */
package org.pybridge.internal.adapters.objects;
