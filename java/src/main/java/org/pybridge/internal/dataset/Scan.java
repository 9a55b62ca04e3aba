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
    Shard shard, Selection selection, boolean everyRow, Workspace space, Inspection inspection) {

  public Scan of(Selection other) {
    return new Scan(shard, other, everyRow, space, inspection);
  }

  public Scan in(Shard other) {
    return new Scan(other, selection, everyRow, space, inspection);
  }

  /** The same, for a reader of whose rows some may be left out. */
  public Scan ofSomeRows() {
    return new Scan(shard, selection, false, space, inspection);
  }

  /** The same, with any choice of fields made for these columns. They may be null, for unknown. */
  public Scan resolved(Schema schema) {
    Selection.Chooser chooser = selection.chooser();
    return chooser == null || schema == null
        ? this
        : of(chooser.choose(schema.types(), schema.implied()));
  }
}
