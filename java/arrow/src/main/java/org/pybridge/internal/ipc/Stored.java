package org.pybridge.internal.ipc;

import java.util.List;
import org.pybridge.internal.arrow.Layout;
import org.pybridge.internal.arrow.Leaf;
import org.pybridge.internal.ipc.IpcSchema.Span;

/**
 * Where one readable column is in the messages of a schema.
 *
 * @param starts what comes before each array of the leaf's chain
 */
record Stored(Leaf leaf, Layout layout, List<Span> starts) {}
