package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.buckets.ReadAhead;
import org.pybridge.internal.buckets.SideBySide;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Opening;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Schema;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.files.Found;
import org.pybridge.internal.files.Holds;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.files.Listing;
import org.pybridge.internal.files.SharedCache;
import org.pybridge.internal.files.Tree;
import org.pybridge.internal.footer.DeltaHints;
import org.pybridge.internal.footer.ParquetFile;
import org.pybridge.internal.footer.ParquetFile.ChunkBytes;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.footer.StoredColumn;
import org.pybridge.internal.schema.Choice;
import org.pybridge.internal.schema.FileSchema;
import org.pybridge.internal.schema.Partitions;
import org.pybridge.internal.schema.TableLog;
import org.pybridge.internal.schema.TableSchema;

/** What stands behind {@code ParquetSource}: the row groups of all files. It is immutable. */
@SuppressWarnings("try")
public final class ParquetFiles implements Dataset {
  /**
   * A row group of a file, which has {@code before} rows in the groups before it.
   *
   * @param logged whether its partitions are from a log. Those overrule the file's columns, and a
   *     folder's do not
   */
  record Group(
      ParquetFile file, int index, long before, Map<String, String> partitions, boolean logged) {
    long rows() {
      return file.rows.get(index);
    }

    /** Those that it stores a column in, which may be none. */
    List<ParquetLeaf> leaves(Choice.Input input) {
      StoredColumn stored = file.schema.stored(input.name());
      boolean overruled = logged && partitions.containsKey(input.name());
      return stored == null || overruled ? List.of() : stored.leaves();
    }

    ChunkBytes extent(ParquetLeaf leaf) {
      return file.extent(index, leaf);
    }

    RuntimeException failure(Choice.Input input, Throwable thrown) throws ClosedChannelException {
      String where = "in the column \"%s\" of row group %d".formatted(input.name(), index);
      return ParquetFile.unreadable(file.file, where, thrown);
    }
  }

  /** What the footers of some files say, and what the pages have shown of each choice. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Footers(
      List<Group> groups,
      long[] sizes,
      TableSchema schema,
      long digest,
      Map<Choice, Long> openBytes) {}

  /** The paths of some files and then of any others, and their table's log or null. */
  private record Table(List<Path> paths, String log) {}

  /** Some files, and what their footers say as each table. */
  private record Parsed(List<ParquetFile> files, Map<Table, Footers> tables) {}

  private static final SharedCache<Parsed> CACHE = new SharedCache<>();

  /** The cache keeps it only while something else does. */
  private final Parsed parsed;

  private final Footers footers;
  private final List<String> columns;

  /** Reads every footer, unless this process has. {@code columns} is null for all. */
  public ParquetFiles(List<Path> paths, List<String> columns) throws IOException {
    this(search(paths), columns, List.of(), null);
  }

  /**
   * @param others are never opened, but their folders have a say in the partitions' types
   * @param log for {@link DeltaHints#parse}, or null if they are plain files
   */
  ParquetFiles(Found found, List<String> columns, List<Path> others, String log)
      throws IOException {
    this.columns = columns;
    try {
      if (log == null) {
        // A folder may have become a table while its files stayed.
        Listing.refuseTables(found.tree(), found.paths());
      }
      parsed = CACHE.get(found.inputs(), ParquetFiles::parse);
      List<Path> all =
          Stream.concat(found.paths().stream(), others.stream().map(Path::toAbsolutePath)).toList();
      footers =
          parsed.tables.computeIfAbsent(new Table(all, log), table -> merge(table, parsed.files));
      footers.schema.checkColumns(columns);
    } catch (DataException bad) {
      throw refusal(bad);
    }
  }

  @Override
  public Traits traits() {
    return Traits.TABLE;
  }

  @Override
  public long[] splits() {
    return footers.sizes;
  }

  @Override
  public int batchRows() {
    return 1024;
  }

  @Override
  public long identity() {
    return footers.digest;
  }

  @Override
  public Schema schema() {
    return footers.schema.describe(columns);
  }

  @Override
  public Reader reader(Scan scan) {
    Choice choice = footers.schema.choose(scan, columns);
    Holds<SharedLeaf.Key, SharedLeaf> shared = new Holds<>(unused -> {});
    GroupBytes bytes = new GroupBytes(footers.groups, choice);
    ReadAhead files = new ReadAhead(bytes, scan.space());
    return new Reader() {
      @Override
      public ChunkReader open(int split, long row) throws Exception {
        InputFile.Handle handle;
        try {
          handle = files.open(split, row);
        } catch (IOException e) {
          throw GroupReader.changed(e);
        }
        return new GroupReader(
            footers.groups.get(split), handle, row, choice, shared, scan.space());
      }

      @Override
      public void expect(Stream<Opening> openings, int places) {
        files.expect(openings.iterator(), places);
      }

      @Override
      public long rowBytes() {
        return GroupSizes.ofRow(footers.groups, choice);
      }

      @Override
      public long openBytes() throws IOException {
        if (!footers.openBytes.containsKey(choice)) {
          footers.openBytes.put(choice, GroupSizes.ofReader(bytes, files));
        }
        return footers.openBytes.get(choice);
      }

      @Override
      public boolean isRounded(String column) {
        return choice.isRounded(column);
      }

      @Override
      public void close() {
        files.close();
      }
    };
  }

  private static Found search(List<Path> paths) throws IOException {
    try {
      return Found.onDisk(Listing.filesOf(paths));
    } catch (DataException bad) {
      throw refusal(bad);
    }
  }

  private static LoaderException refusal(DataException bad) {
    return new LoaderException(LoaderException.Kind.DATA, Tree.withUrls(bad.getMessage()));
  }

  private static Parsed parse(List<InputFile> inputs) throws IOException {
    Map<Object, FileSchema<StoredColumn>> schemas = new ConcurrentHashMap<>();
    return new Parsed(
        SideBySide.each(inputs, file -> ParquetFile.read(inputs.get(file), schemas)),
        new ConcurrentHashMap<>());
  }

  private static Footers merge(Table table, List<ParquetFile> files) {
    TableLog log = table.log == null ? null : DeltaHints.parse(table.log);
    boolean allEmpty = files.stream().allMatch(file -> file.totalRows == 0);
    Partitions partitions =
        log != null
            ? Partitions.NONE
            : new Partitions(
                table.paths, i -> allEmpty || i >= files.size() || files.get(i).totalRows > 0);
    List<Group> groups = new ArrayList<>();
    List<TableSchema.Member> members = new ArrayList<>();
    long digest = 0;
    for (ParquetFile file : files) {
      Map<String, String> values =
          log != null ? log.partitions().get(members.size()) : partitions.of(members.size());
      digest = Permutation.derive(Permutation.derive(digest, file.digest), values.hashCode());
      members.add(
          new TableSchema.Member(file.file, file.totalRows, file.schema, values, file::hasNulls));
      long before = 0;
      for (int index = 0; index < file.rows.size(); before += file.rows.get(index++)) {
        groups.add(new Group(file, index, before, values, log != null));
      }
    }
    long[] sizes = groups.stream().mapToLong(Group::rows).toArray();
    return new Footers(
        groups,
        sizes,
        new TableSchema(members, partitions, log),
        digest,
        new ConcurrentHashMap<>());
  }
}
