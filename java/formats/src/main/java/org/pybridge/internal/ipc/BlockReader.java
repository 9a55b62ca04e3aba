package org.pybridge.internal.ipc;

import java.io.IOException;
import java.util.List;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.Conversion;
import org.pybridge.internal.arrow.Runs;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.ipc.Catalog.Block;
import org.pybridge.internal.pipeline.Filler;

/** Reads the chosen columns of one record batch at a time into a worker's memory. */
final class BlockReader implements Dataset.Reader {
  private final Catalog catalog;
  private final ChosenColumns choice;
  private final Workspace space;

  /** One for each column. Each keeps its dictionary for the next record batch. */
  private final List<ColumnReader> readers;

  BlockReader(Catalog catalog, ChosenColumns choice, Workspace space) {
    this.catalog = catalog;
    this.choice = choice;
    this.space = space;
    readers = choice.names.stream().map(name -> new ColumnReader(space)).toList();
  }

  @Override
  public ChunkReader open(int group, long firstRow) throws IOException {
    Block block = catalog.blocks.get(group);
    Chunk memory = new Chunk(block::rowName);
    try (IpcFile file = new IpcFile(block.file().input())) {
      ArrowArray[] arrays = file.checked(() -> read(file, block, memory));
      if (file.handle.wasWritten()) {
        throw file.input.changed();
      }
      return new Rows(block, arrays, memory, firstRow);
    } catch (IOException | RuntimeException | Error e) {
      Filler.close(memory);
      throw e;
    }
  }

  @Override
  public void close() {
    readers.forEach(ColumnReader::close);
  }

  private ArrowArray[] read(IpcFile file, Block block, Chunk memory) throws IOException {
    IpcSchema schema = block.file().schema();
    MessageCheck message = block.message(file);
    Body body = Body.read(file, space, memory);
    List<Stored> columns = choice.storedIn(block.file());
    ArrowArray[] arrays = new ArrowArray[columns.size()];
    for (int i = 0; i < arrays.length; i++) {
      if (columns.get(i) != null) {
        arrays[i] =
            readers.get(i).read(file, schema, columns.get(i), message, block.dictionaries(), body);
      }
    }
    return arrays;
  }

  private final class Rows implements ChunkReader {
    private final Block block;
    private final ArrowArray[] arrays;
    private final Chunk memory;
    private long position;

    Rows(Block block, ArrowArray[] arrays, Chunk memory, long position) {
      this.block = block;
      this.arrays = arrays;
      this.memory = memory;
      this.position = position;
    }

    @Override
    public Chunk next(int rows) {
      long first = position;
      Runs range = Runs.range(first, rows);
      Chunk chunk = new Chunk(row -> block.rowName(first + row));
      try {
        choice.convert(new Conversion(chunk, space, true), column -> range.over(arrays[column]));
      } catch (RuntimeException | Error e) {
        Filler.close(chunk);
        throw e;
      }
      position += rows;
      return chunk;
    }

    @Override
    public void close() {
      Filler.close(memory);
    }
  }
}
