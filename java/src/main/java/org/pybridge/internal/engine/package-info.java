/** Runs a loader: its workers, the order of batches, waiting for room, and resuming. */
package org.pybridge.internal.engine;
