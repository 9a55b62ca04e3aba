package org.pybridge.internal.dataset;

/**
 * A coming call of {@link Dataset.Reader#open(int, long)}.
 *
 * @param whole whether its result is to give all the split's rows, so that no other reader does
 */
public record Opening(int split, long row, boolean whole) {}
