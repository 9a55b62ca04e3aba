package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.pybridge.internal.adapters.sources.TableFace;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.schema.Choice;

/**
 * Files that cannot be mapped, since some are compressed. Their record batches are dealt as
 * Parquet's row groups are. Saved states hold this class's name.
 */
@SuppressWarnings("try")
public final class DealtFiles extends TableFace {
  public DealtFiles(List<Path> paths) throws IOException {
    super("sources.arrow", new Blocks(Catalog.of(paths)));
  }

  private record Blocks(Catalog catalog) implements Dataset {
  @Override
  public Traits traits() {
    return Traits.TABLE;
  }

  @Override
  public long[] splits() {
    return catalog.blocks.stream().mapToLong(Catalog.Block::rows).toArray();
  }

  @Override
  public int batchRows() {
    return 1024;
  }

    @Override
    public Reader reader(Scan scan) {
      Choice choice = catalog.table.choose(scan.selection(), null, scan.everyRow());
      return new BlockReader(catalog, new ChosenColumns(catalog, choice), scan.space());
    }
  }
}
