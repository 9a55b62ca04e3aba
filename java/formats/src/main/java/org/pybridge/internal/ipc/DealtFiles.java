package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.Shard;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Counted;
import org.pybridge.internal.dealing.DealtRows;
import org.pybridge.internal.dealing.RowGroups;
import org.pybridge.internal.schema.Choice;

/**
 * Files that cannot be mapped, since some are compressed. Their record batches are dealt as
 * Parquet's row groups are. Saved states hold this class's name.
 */
@SuppressWarnings("try")
public final class DealtFiles implements BatchSource, Counted, RowGroups {
  private final Catalog catalog;
  private final long[] sizes;

  public DealtFiles(List<Path> paths) throws IOException {
    catalog = Catalog.of(paths);
    sizes = catalog.blocks.stream().mapToLong(Catalog.Block::rows).toArray();
  }

  @Override
  public BatchIterator open(Shard shard) {
    return new DealtRows("sources.arrow", this, shard);
  }

  @Override
  public long[] sizes() {
    return sizes;
  }

  @Override
  public Choice choose(Selection selection, boolean everyRow) {
    return catalog.table.choose(selection, null, everyRow);
  }

  @Override
  public Opener opener(Choice choice, Workspace space) {
    return new BlockReader(catalog, new ChosenColumns(catalog, choice), space);
  }
}
