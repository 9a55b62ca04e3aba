package org.pybridge.internal.ipc;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.arrow.ArrayLayout;
import org.pybridge.internal.arrow.ArrowLeaf;
import org.pybridge.internal.arrow.ArrowSchema;
import org.pybridge.internal.buckets.SideBySide;
import org.pybridge.internal.files.Found;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.files.Manifests;
import org.pybridge.internal.files.SharedCache;
import org.pybridge.internal.files.Tree;
import org.pybridge.internal.ipc.Scanner.Version;
import org.pybridge.internal.manifest.Manifest;
import org.pybridge.internal.schema.FileSchema;
import org.pybridge.internal.schema.Partitions;
import org.pybridge.internal.schema.TableSchema;
import org.pybridge.internal.schema.TableSchema.Member;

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
   * @param header null if it is to be read again, as a local file may have changed
   */
  record Block(
      Entry file,
      long position,
      long first,
      int rows,
      Map<Long, Version> dictionaries,
      BatchMessage header) {
    String rowName(long row) {
      return "row " + (first + row) + " of " + file.input();
    }

    /** Reads its header again from a local file. */
    BatchMessage message(IpcFile open) throws IOException {
      if (header != null) {
        return header;
      }
      ArrowSchema schema = file.schema();
      BatchMessage message =
          new BatchMessage(open.revisit(position), schema.whole(), schema.swapped);
      if (message.rows != rows) {
        throw open.input.changed();
      }
      return message;
    }
  }

  /** What one file has. {@code write} is the id of the Spark write that it is from, or null. */
  private record Scanned(
      Entry entry, List<Block> blocks, Member member, String write, boolean compressed) {}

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
  private final List<Scanned> scans;

  /** The first file with a compressed record batch or dictionary, or null. */
  InputFile compressed;

  private Catalog(List<InputFile> inputs) throws IOException {
    Map<Object, Entry> distinct = new ConcurrentHashMap<>();
    scans =
        SideBySide.each(
            inputs,
            number -> {
              try (IpcFile file = new IpcFile(inputs.get(number))) {
                Scanner scanner = new Scanner(file);
                return file.checked(() -> scan(file, scanner, number, distinct));
              }
            });
    for (Scanned scanned : scans) {
      files.add(scanned.entry);
      blocks.addAll(scanned.blocks);
      compressed = compressed == null && scanned.compressed ? scanned.entry.input : compressed;
    }
    blocks.forEach(block -> schemas.add(block.file().columns()));
    if (blocks.isEmpty()) {
      files.forEach(file -> schemas.add(file.columns()));
    }
    table = new TableSchema(scans.stream().map(Scanned::member).toList(), Partitions.NONE, null);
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

  static Catalog of(Found found) throws IOException {
    if (found.paths().isEmpty()) {
      throw new IllegalArgumentException("The list of paths is empty. Name at least one file.");
    }
    Catalog catalog = CACHE.get(found.inputs(), () -> new Catalog(found.inputs()));
    Manifests manifests = new Manifests(found.tree());
    try {
      for (Scanned file : catalog.scans) {
        manifests.check(found.paths().get(file.entry.number), file.write, file.member.rows());
      }
    } catch (IOException e) {
      String named = Tree.withUrls(e.getMessage());
      throw named.equals(e.getMessage()) ? e : new IOException(named);
    }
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

  private static Scanned scan(
      IpcFile file, Scanner scanner, int number, Map<Object, Entry> distinct) throws IOException {
    ArrowSchema schema = scanner.schema;
    String features = schema.metadata.get(FileSchema.FEATURES);
    Object key = Arrays.asList(schema.swapped, schema.leaves, schema.whole(), features);
    Entry first =
        distinct.computeIfAbsent(key, absent -> new Entry(0, file.input, schema, schema.columns()));
    Entry entry = new Entry(number, file.input, first.schema, first.columns);
    BitSet withNulls = new BitSet();
    List<Block> blocks = new ArrayList<>();
    boolean remote = file.input.isRemote();
    long rows = 0;
    for (BatchMessage message; (message = scanner.next()) != null; rows += message.rows) {
      if (message.rows > 0) {
        if (remote && !scanner.sawCompression) {
          throw new LoaderException(
              LoaderException.Kind.DATA,
              "It is uncompressed Arrow, which is mapped, and so must be on this machine. Pass"
                  + " cache='some/folder' to keep copies there.");
        }
        message.markNulls(withNulls);
        long position = message.frame.position();
        BatchMessage header = remote ? message : null;
        blocks.add(new Block(entry, position, rows, message.rows, scanner.dictionaries(), header));
      }
    }
    boolean compressed = rows > 0 && scanner.sawCompression;
    if (compressed) {
      // Any other may be mapped, and a copy's headers must never describe the old file's mapping.
      file.handle.allowCopies(file.input.length());
    }
    Predicate<String> hasNulls =
        name -> claimsNulls(entry.columns.stored(name).layout(), withNulls);
    Member member = new Member(file.input, rows, entry.columns, Map.of(), false, hasNulls);
    return new Scanned(entry, blocks, member, file.noted(Manifest.WRITE_KEY), compressed);
  }

  private static boolean claimsNulls(ArrayLayout layout, BitSet nodes) {
    return nodes.get(layout.start().nodes())
        || (layout.kind() == ArrayLayout.Kind.STRUCT && claimsNulls(layout.child(), nodes));
  }
}
