package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.pybridge.internal.adapters.sources.TableFace;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.ArrowLeaf;
import org.pybridge.internal.arrow.Conversion;
import org.pybridge.internal.arrow.Runs;
import org.pybridge.internal.arrow.TextDictionaries;
import org.pybridge.internal.buckets.Bucket;
import org.pybridge.internal.buckets.ReadAhead;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Opening;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Schema;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.files.Found;
import org.pybridge.internal.files.Holds;
import org.pybridge.internal.files.Holds.Hold;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.files.InputFile.Range;
import org.pybridge.internal.files.Listing;
import org.pybridge.internal.ipc.Catalog.Block;
import org.pybridge.internal.ipc.Scanner.Version;
import org.pybridge.internal.schema.Choice;
import org.pybridge.internal.schema.RowBytes;

/** Files that cannot be mapped, since some are compressed. Each record batch is a split. */
@SuppressWarnings("try")
public final class CompressedFiles extends TableFace {
  /** {@code origin} is as for {@link Bucket#found}. */
  public CompressedFiles(List<Path> paths, List<List<String>> origin) throws IOException {
    super("sources.arrow", new Blocks(Catalog.of(Bucket.found(paths, origin))));
  }

  /** Whether {@code sources.arrow} needs this class for some files, as they cannot be mapped. */
  public static boolean areAmong(String[] paths, String[][] origin) throws IOException {
    Found found = Bucket.found(Listing.pathsOf(paths), Stream.of(origin).map(List::of).toList());
    return found.inputs().get(0).isRemote() || Catalog.of(found).compressed != null;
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
    public boolean opensWhole() {
      return true;
    }

    @Override
    public Schema schema() {
      return catalog.table.describe(null);
    }

    @Override
    public Reader reader(Scan scan) {
      ChosenColumns chosen = new ChosenColumns(catalog.schemas, catalog.table.choose(scan, null));
      return new BlockReader(catalog, chosen, scan);
    }
  }

  /** The chosen columns of a record batch. {@code memory} also holds their dictionaries. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Loaded(ArrowArray[] arrays, Chunk memory, Dictionaries dictionaries) {}

  /** Each column's dictionary, and copies of those that are text, or null for no copies. */
  private record Dictionaries(Map<String, ColumnReader> readers, TextDictionaries copies) {
    void close() {
      readers.values().forEach(ColumnReader::close);
      if (copies != null) {
        copies.close();
      }
    }
  }

  /**
   * Reads the chosen columns of whole record batches into a worker's memory. Open splits share a
   * record batch, and record batches share their dictionaries.
   */
  private static final class BlockReader extends ReadAhead implements Workspace.Spare {
    /** How many record batches an estimate looks at. */
    private static final int SAMPLE = 8;

    private final Catalog catalog;
    private final ChosenColumns chosen;
    private final Scan scan;
    private final Holds<Integer, Loaded> batches = new Holds<>(loaded -> loaded.memory.close());

    /** By their versions, so that none is replaced while a record batch refers to it. */
    private final Holds<Map<Long, Version>, Dictionaries> inUse = new Holds<>(this::keep);

    /** Those that fell out of use last, which the next record batch mostly needs; or null. */
    private Dictionaries spare;

    BlockReader(Catalog catalog, ChosenColumns chosen, Scan scan) {
      super(scan.space());
      this.catalog = catalog;
      this.chosen = chosen;
      this.scan = scan;
      space.spares.add(this);
    }

    @Override
    public ChunkReader open(int split, long row) throws IOException {
      Block block = catalog.blocks.get(split);
      try (IpcFile file = new IpcFile(file(split), openFile(split, row))) {
        return rowsOf(block, batches.hold(split, () -> load(block, file)), row);
      }
    }

    @Override
    public void expect(Stream<Opening> openings, int places) {
      super.expect(openings, 1); // A record batch is read at once.
    }

    @Override
    public long rowBytes() throws IOException {
      RowBytes estimate = new RowBytes(chosen.choice);
      long rows = 0;
      for (Block block : RowBytes.sample(catalog.blocks, SAMPLE)) {
        measure(block, estimate);
        rows += block.rows();
      }
      return estimate.mean(rows);
    }

    @Override
    public long openBytes() throws IOException {
      Block longest = Collections.max(catalog.blocks, Comparator.comparingInt(Block::rows));
      return measure(longest, new RowBytes(chosen.choice));
    }

    @Override
    public boolean giveWay() {
      boolean any = spare != null;
      keep(null);
      return any;
    }

    @Override
    public void close() {
      space.spares.remove(this);
      super.close();
      keep(null);
    }

    @Override
    protected InputFile file(int split) {
      return catalog.blocks.get(split).file().input();
    }

    /** They are known only for a remote file, and no other needs them. */
    @Override
    protected List<Range> extents(int split) {
      Block block = catalog.blocks.get(split);
      return chosen.names.stream()
          .map(block.file().columns()::stored)
          .filter(leaf -> leaf != null && block.header() != null)
          .flatMap(leaf -> block.header().buffers(leaf.layout()).stream())
          .toList();
    }

    /** Adds a record batch to an estimate, and returns the chosen columns' uncompressed bytes. */
    private long measure(Block block, RowBytes estimate) throws IOException {
      int split = catalog.blocks.indexOf(block);
      // Each buffer claims its length at its start.
      List<Range> claims =
          extents(split).stream()
              .map(all -> new Range(all.start(), all.start() + Long.BYTES))
              .toList();
      try (IpcFile file = new IpcFile(file(split), probe(split, claims))) {
        return file.checked(
            () -> {
              BatchMessage message = block.message(file);
              double total = 0;
              for (Choice.Input input : chosen.choice.inputs) {
                ArrowLeaf leaf = block.file().columns().stored(input.name());
                if (leaf != null) {
                  double plain = message.plainBytes(leaf.layout(), file.handle);
                  estimate.add(input, message.values(input.name(), leaf.layout()), (long) plain);
                  total += plain;
                }
              }
              return (long) total;
            });
      }
    }

    private Loaded load(Block block, IpcFile file) throws IOException {
      Chunk memory = new Chunk(block::rowName);
      try {
        Dictionaries own = memory.own(inUse.hold(block.dictionaries(), this::takeSpare)).value;
        Body body = new Body.Read(file, space, memory, true);
        ArrowArray[] arrays = chosen.read(file, block, own.readers, space, body);
        file.handle.checkUnwritten();
        return new Loaded(arrays, memory, own);
      } catch (IOException | RuntimeException | Error e) {
        memory.close();
        throw e;
      }
    }

    private Dictionaries takeSpare() {
      Dictionaries taken = spare;
      spare = null;
      return taken != null
          ? taken
          : new Dictionaries(new HashMap<>(), ChosenColumns.dictionariesFor(scan));
    }

    private void keep(Dictionaries unused) {
      if (spare != null) {
        spare.close();
      }
      spare = unused;
    }

    private ChunkReader rowsOf(Block block, Hold<Loaded> batch, long start) {
      return new ChunkReader() {
        private long position = start;

        @Override
        public Chunk next(int rows) {
          long first = position;
          Runs range = Runs.range(first, rows);
          Chunk chunk = new Chunk(row -> block.rowName(first + row));
          try {
            chosen.convert(
                new Conversion(chunk, space, true, batch.value.dictionaries.copies),
                column -> range.over(batch.value.arrays[column]));
          } catch (RuntimeException | Error e) {
            chunk.close();
            throw e;
          }
          position += rows;
          return chunk;
        }

        @Override
        public void close() {
          batch.close();
        }
      };
    }
  }
}
