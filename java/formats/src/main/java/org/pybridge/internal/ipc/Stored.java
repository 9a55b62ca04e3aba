package org.pybridge.internal.ipc;

import java.util.List;
import org.pybridge.internal.arrow.ArrayLayout;
import org.pybridge.internal.arrow.ArrayType;
import org.pybridge.internal.arrow.ArrowLeaf;
import org.pybridge.internal.ipc.IpcSchema.Span;

/**
 * Where one readable column is in the messages of a schema.
 *
 * @param starts what comes before each array of the leaf's chain
 * @param type converts its arrays
 */
record Stored(ArrowLeaf leaf, ArrayLayout layout, List<Span> starts, ArrayType type) {}
