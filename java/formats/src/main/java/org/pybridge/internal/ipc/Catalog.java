package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.pybridge.internal.arrow.ArrayLayout;
import org.pybridge.internal.arrow.ArrowLeaf;
import org.pybridge.internal.arrow.ArrowSchema;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.files.Manifests;
import org.pybridge.internal.files.SharedCache;
import org.pybridge.internal.ipc.Scanner.Version;
import org.pybridge.internal.manifest.Manifest;
import org.pybridge.internal.schema.FileSchema;
import org.pybridge.internal.schema.Partitions;
import org.pybridge.internal.schema.TableSchema;

/**
 * Where the rows of some files are. Making one checks every message's header, so a file that is cut
 * short is refused before the first batch. It holds no file open, and threads may share it.
 */
final class Catalog {
  /** A file, and its place among them. */
  record Entry(int number, InputFile input, ArrowSchema schema, FileSchema<ArrowLeaf> columns) {}

  /**
   * A record batch that has rows.
   *
   * @param position of its message in the file
   * @param first the number of its first row in the file
   */
  record Block(Entry file, long position, long first, int rows, Map<Long, Version> dictionaries) {
    String rowName(long row) {
      return "row " + (first + row) + " of " + file.input();
    }

    /** Reads its header again from its file. */
    BatchMessage message(IpcFile open) throws IOException {
      ArrowSchema schema = file.schema();
      BatchMessage message =
          new BatchMessage(open.revisit(position), schema.whole(), schema.swapped);
      if (message.rows != rows) {
        throw open.input.changed();
      }
      return message;
    }
  }

  private static final SharedCache<Catalog> CACHE = new SharedCache<>();

  final List<Entry> files = new ArrayList<>();
  final List<Block> blocks = new ArrayList<>();

  final TableSchema table;

  /** The distinct schemas of the files that have rows, or of all if none has. */
  final Set<FileSchema<ArrowLeaf>> schemas = new LinkedHashSet<>();

  /** The rows before each block, and then the total. */
  private final long[] starts;

  /** For each {@code row >> shift}, the first block that has such a row. */
  private final int[] hints;

  private final int shift;
  private final List<TableSchema.Member> members = new ArrayList<>();
  private final List<Manifests.Found> found = new ArrayList<>();

  /** The first file with a compressed record batch or dictionary, or null. */
  InputFile compressed;

  private Catalog(List<Path> paths, List<InputFile> inputs) throws IOException {
    Map<Object, Entry> distinct = new HashMap<>();
    for (InputFile input : inputs) {
      try (IpcFile file = new IpcFile(input)) {
        Scanner scanner = new Scanner(file);
        files.add(file.checked(() -> scan(file, scanner, paths.get(files.size()), distinct)));
      }
    }
    blocks.forEach(block -> schemas.add(block.file().columns()));
    if (blocks.isEmpty()) {
      files.forEach(file -> schemas.add(file.columns()));
    }
    table = new TableSchema(members, Partitions.NONE);
    starts = new long[blocks.size() + 1];
    for (int i = 0; i < blocks.size(); i++) {
      starts[i + 1] = starts[i] + blocks.get(i).rows();
    }
    long rowsPerHint = Math.max(rows() / (16L * blocks.size() + 1), 1);
    shift = Long.SIZE - 1 - Long.numberOfLeadingZeros(rowsPerHint);
    hints = new int[(int) (((rows() - 1) >> shift) + 1)];
    for (int i = 0, block = 0; i < hints.length; hints[i++] = block) {
      while (starts[block + 1] <= (long) i << shift) {
        block++;
      }
    }
  }

  static Catalog of(List<Path> paths) throws IOException {
    if (paths.isEmpty()) {
      throw new IllegalArgumentException("The list of paths is empty. Name at least one file.");
    }
    Catalog catalog = CACHE.get(paths, inputs -> new Catalog(paths, inputs));
    Manifests.check(catalog.found);
    return catalog;
  }

  long rows() {
    return starts[blocks.size()];
  }

  /** The block that has a row, which must be below {@link #rows}. */
  int blockOf(long row) {
    int block = hints[(int) (row >> shift)];
    while (starts[block + 1] <= row) {
      block++;
    }
    return block;
  }

  long startOf(int block) {
    return starts[block];
  }

  private Entry scan(IpcFile file, Scanner scanner, Path path, Map<Object, Entry> distinct)
      throws IOException {
    ArrowSchema schema = scanner.schema;
    String features = schema.metadata.get(FileSchema.FEATURES);
    Object key = Arrays.asList(schema.swapped, schema.leaves, schema.whole(), features);
    Entry first =
        distinct.computeIfAbsent(
            key, absent -> new Entry(0, file.input, schema, columnsOf(schema, features)));
    Entry entry = new Entry(files.size(), file.input, first.schema, first.columns);
    BitSet withNulls = new BitSet();
    long rows = 0;
    for (BatchMessage message; (message = scanner.next()) != null; rows += message.rows) {
      if (message.rows > 0) {
        message.markNulls(withNulls);
        blocks.add(
            new Block(entry, message.frame.position(), rows, message.rows, scanner.dictionaries()));
      }
    }
    if (rows > 0 && scanner.sawCompression) {
      compressed = compressed == null ? file.input : compressed;
      // Any other may be mapped, and a copy's headers must never describe the old file's mapping.
      file.handle.allowCopies(file.input.length());
    }
    Predicate<String> hasNulls =
        name -> claimsNulls(entry.columns.stored(name).layout(), withNulls);
    members.add(new TableSchema.Member(file.input, rows, entry.columns, Map.of(), hasNulls));
    found.add(new Manifests.Found(path, file.noted(Manifest.WRITE_KEY), rows));
    return entry;
  }

  private static boolean claimsNulls(ArrayLayout layout, BitSet nodes) {
    return nodes.get(layout.start().nodes())
        || (layout.kind() == ArrayLayout.Kind.STRUCT && claimsNulls(layout.child(), nodes));
  }

  private static FileSchema<ArrowLeaf> columnsOf(ArrowSchema schema, String features) {
    FileSchema<ArrowLeaf> columns = new FileSchema<>(features);
    schema.leaves.forEach(
        own -> own.forEach(leaf -> columns.add(leaf.path(), leaf.type(), leaf, true)));
    return columns;
  }
}
