package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Schema;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.files.Holds;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.files.Listing;
import org.pybridge.internal.files.SharedCache;
import org.pybridge.internal.footer.ParquetFile;
import org.pybridge.internal.footer.StoredColumn;
import org.pybridge.internal.schema.Choice;
import org.pybridge.internal.schema.FileSchema;
import org.pybridge.internal.schema.Partitions;
import org.pybridge.internal.schema.TableSchema;

/** What stands behind {@code ParquetSource}: the row groups of all files. It is immutable. */
@SuppressWarnings("try")
public final class ParquetFiles implements Dataset {
  /** A row group of a file, which has {@code before} rows in the groups before it. */
  record Group(ParquetFile file, int index, long before, Map<String, String> partitions) {
    long rows() {
      return file.rows.get(index);
    }

    InputFile.Handle open() throws ClosedChannelException {
      try {
        return file.file.open();
      } catch (IOException e) {
        throw GroupReader.changed(e);
      }
    }

    RuntimeException failure(Choice.Input input, Throwable thrown) throws ClosedChannelException {
      String where = "in the column \"%s\" of row group %d".formatted(input.name(), index);
      return ParquetFile.unreadable(file.file, where, thrown);
    }
  }

  /** What the footers of some files say. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Footers(List<Group> groups, long[] sizes, TableSchema schema, long digest) {}

  /** Some files, and what their footers say beside each list of files that were left out. */
  private record Parsed(List<ParquetFile> files, Map<List<Path>, Footers> tables) {}

  private static final SharedCache<Parsed> CACHE = new SharedCache<>();

  /** The cache keeps it only while something else does. */
  private final Parsed parsed;

  private final Footers footers;
  private final List<String> columns;

  /** Reads every footer, unless this process has. {@code columns} is null for all. */
  public ParquetFiles(List<Path> paths, List<String> columns) throws IOException {
    this(paths, columns, List.of());
  }

  /** {@code others} are never opened, but their folders have a say in the partitions' types. */
  ParquetFiles(List<Path> paths, List<String> columns, List<Path> others) throws IOException {
    this.columns = columns;
    try {
      List<Path> found = Listing.filesOf(paths);
      Listing.refuseTables(found); // A folder may have become a table while its files stayed.
      parsed = CACHE.get(found, ParquetFiles::parse);
      footers =
          parsed.tables.computeIfAbsent(
              List.copyOf(others), absent -> merge(found, parsed.files, others));
      footers.schema.checkColumns(columns);
    } catch (DataException bad) {
      throw new LoaderException(LoaderException.Kind.DATA, bad.getMessage());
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
    return new Reader() {
      @Override
      public ChunkReader open(int split, long row) throws Exception {
        return new GroupReader(footers.groups.get(split), row, choice, shared, scan.space());
      }

      @Override
      public long rowBytes() {
        return GroupSizes.ofRow(footers.groups, choice);
      }

      @Override
      public long openBytes() throws IOException {
        return GroupSizes.ofReader(footers.groups, choice);
      }

      @Override
      public boolean isRounded(String column) {
        return choice.isRounded(column);
      }
    };
  }

  private static Parsed parse(List<InputFile> inputs) throws IOException {
    List<ParquetFile> files = new ArrayList<>();
    Map<Object, FileSchema<StoredColumn>> schemas = new HashMap<>();
    for (InputFile input : inputs) {
      files.add(ParquetFile.read(input, schemas));
    }
    return new Parsed(files, new ConcurrentHashMap<>());
  }

  private static Footers merge(List<Path> paths, List<ParquetFile> files, List<Path> others) {
    boolean allEmpty = files.stream().allMatch(file -> file.totalRows == 0);
    Partitions partitions =
        new Partitions(
            Stream.concat(paths.stream(), others.stream().map(Path::toAbsolutePath)).toList(),
            i -> allEmpty || i >= files.size() || files.get(i).totalRows > 0);
    List<Group> groups = new ArrayList<>();
    List<TableSchema.Member> members = new ArrayList<>();
    long digest = 0;
    for (ParquetFile file : files) {
      Map<String, String> values = partitions.of(members.size());
      digest = Permutation.derive(Permutation.derive(digest, file.digest), values.hashCode());
      members.add(
          new TableSchema.Member(file.file, file.totalRows, file.schema, values, file::hasNulls));
      long before = 0;
      for (int index = 0; index < file.rows.size(); before += file.rows.get(index++)) {
        groups.add(new Group(file, index, before, values));
      }
    }
    long[] sizes = groups.stream().mapToLong(Group::rows).toArray();
    return new Footers(groups, sizes, new TableSchema(members, partitions), digest);
  }
}
