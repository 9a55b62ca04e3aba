/**
 * Off-heap tensors, and the interfaces of sources that fill them for PyTorch.
 *
 * <p>Implement {@link org.pybridge.BatchIterator} for a plain stream, {@link
 * org.pybridge.BatchSource} to split it among workers and ranks, or {@link org.pybridge.RowSource}
 * for random access. All three run in plain JUnit, with {@code new Batch()} in place of a loader.
 */
package org.pybridge;
