package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.pybridge.internal.adapters.sources.TableFace;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.Conversion;
import org.pybridge.internal.arrow.Runs;
import org.pybridge.internal.arrow.TextDictionaries;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Schema;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.files.Listing;
import org.pybridge.internal.ipc.Catalog.Block;

/** Files that cannot be mapped, since some are compressed. Each record batch is a split. */
@SuppressWarnings("try")
public final class CompressedFiles extends TableFace {
  public CompressedFiles(List<Path> paths) throws IOException {
    super("sources.arrow", new Blocks(Catalog.of(paths)));
  }

  /**
   * Whether {@code sources.arrow} needs this class for some files, in place of {@code ArrowRows}.
   */
  public static boolean areAmong(String[] paths) throws IOException {
    return Catalog.of(Listing.pathsOf(paths)).compressed != null;
  }

  private record Blocks(Catalog catalog) implements Dataset {
    @Override
    public Traits traits() {
      return Traits.TABLE;
    }

    @Override
    public long[] splits() {
      return catalog.blocks.stream().mapToLong(Block::rows).toArray();
    }

    @Override
    public Schema schema() {
      return catalog.table.describe(null);
    }

    @Override
    public Reader reader(Scan scan) {
      ChosenColumns chosen = new ChosenColumns(catalog, catalog.table.choose(scan, null));
      return new BlockReader(
          catalog, chosen, scan.space(), new HashMap<>(), ChosenColumns.dictionariesFor(scan));
    }
  }

  /** Reads the chosen columns of one record batch at a time into a worker's memory. */
  private record BlockReader(
      Catalog catalog,
      ChosenColumns chosen,
      Workspace space,
      Map<String, ColumnReader> readers,
      TextDictionaries dictionaries)
      implements Dataset.Reader {
    @Override
    public ChunkReader open(int split, long row) throws IOException {
      Block block = catalog.blocks.get(split);
      Chunk memory = new Chunk(block::rowName);
      try (IpcFile file = new IpcFile(block.file().input())) {
        Body body = new Body.Read(file, space, memory, true);
        ArrowArray[] arrays = chosen.read(file, block, readers, space, body);
        file.handle.checkUnwritten();
        return rowsOf(block, arrays, memory, row);
      } catch (IOException | RuntimeException | Error e) {
        memory.close();
        throw e;
      }
    }

    @Override
    public void close() {
      readers.values().forEach(ColumnReader::close);
      if (dictionaries != null) {
        dictionaries.close();
      }
    }

    private ChunkReader rowsOf(Block block, ArrowArray[] arrays, Chunk memory, long start) {
      return new ChunkReader() {
        private long position = start;

        @Override
        public Chunk next(int rows) {
          long first = position;
          Runs range = Runs.range(first, rows);
          Chunk chunk = new Chunk(row -> block.rowName(first + row));
          try {
            chosen.convert(
                new Conversion(chunk, space, true, dictionaries),
                column -> range.over(arrays[column]));
          } catch (RuntimeException | Error e) {
            chunk.close();
            throw e;
          }
          position += rows;
          return chunk;
        }

        @Override
        public void close() {
          memory.close();
        }
      };
    }
  }
}
