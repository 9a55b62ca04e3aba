package org.pybridge.internal.dealing;

import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.schema.Choice;

/** Rows in numbered groups, each of which is read forwards. Several threads may call it. */
@SuppressWarnings("try") // close() may throw whatever a file does.
public interface RowGroups {
  /** The rows of each group. The caller does not change the array. */
  long[] sizes();

  /**
   * Checks the selection against all groups. {@code everyRow} says that no code sees rows first.
   */
  Choice choose(Selection selection, boolean everyRow);

  /** The result is for one thread. */
  Opener opener(Choice choice, Workspace space);

  /** Opens groups, for the chosen columns. */
  interface Opener {
    /** {@code firstRow} is below the group's size. */
    Reader open(int group, long firstRow) throws Exception;

    /** Frees what it keeps from one group to the next. */
    default void close() {}
  }

  /** Reads one group. Its chunks are closed before it is. */
  interface Reader extends AutoCloseable {
    /** Returns just that many rows, which the group still has. */
    Chunk next(int rows) throws Exception;

    @Override
    void close() throws Exception;
  }
}
