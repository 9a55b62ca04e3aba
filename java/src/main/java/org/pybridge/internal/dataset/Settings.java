package org.pybridge.internal.dataset;

import org.pybridge.internal.column.Selection;

/**
 * The arguments of a loader that decide its batches. Python has checked them.
 *
 * @param label names the source in errors
 * @param batchSize 0 to keep the source's own batches
 * @param shuffleBuffer the rows of a window, or 0 for the default
 * @param interleave the places that a worker reads in turn, or 0 for the default
 * @param even whether to leave out a last step that has fewer rows than there are ranks
 * @param thorough whether the loader has check=True
 * @param described whether Python identifies the files, in place of {@link Dataset#identity}
 */
public record Settings(
    String label,
    Selection selection,
    int batchSize,
    boolean shuffle,
    long shuffleBuffer,
    int interleave,
    boolean dropLast,
    boolean even,
    long seed,
    boolean thorough,
    boolean described) {
  Settings inOrder() {
    return new Settings(
        label, selection, batchSize, false, 0, 1, dropLast, even, seed, thorough, described);
  }
}
