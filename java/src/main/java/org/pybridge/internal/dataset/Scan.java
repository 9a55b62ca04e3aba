package org.pybridge.internal.dataset;

import org.pybridge.Shard;
import org.pybridge.internal.Inspection;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;

/**
 * Who reads a dataset, and which columns.
 *
 * @param everyRow whether each row goes to a batch as it is, with no user's code in between
 * @param inspection for batches that a user's code fills; null outside a loader
 */
public record Scan(
    Shard shard, Selection selection, boolean everyRow, Workspace space, Inspection inspection) {}
