package org.pybridge.internal.parquet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import java.util.stream.Stream;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.buckets.SideBySide;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Schema;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.files.Found;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.files.Listing;
import org.pybridge.internal.files.SharedCache;
import org.pybridge.internal.files.Step;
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
import org.pybridge.internal.schema.TableSchema.Member;

/** What stands behind {@code ParquetSource}: the row groups of all files. It is immutable. */
@SuppressWarnings("try")
public final class ParquetFiles implements Dataset {
  /** A row group of a file, which has {@code before} rows in the groups before it. */
  record Group(ParquetFile file, Member member, int index, long before) {
    long rows() {
      return file.rows.get(index);
    }

    /** Those that it stores a column in, which may be none. */
    List<ParquetLeaf> leaves(Choice.Input input) {
      StoredColumn stored = file.schema.stored(input.name());
      return stored == null || member.isPartition(input.name()) ? List.of() : stored.leaves();
    }

    ChunkBytes extent(ParquetLeaf leaf) {
      return file.extent(index, leaf);
    }

    RuntimeException failure(Choice.Input input, Throwable thrown) throws ClosedChannelException {
      String where = "in the column \"%s\" of row group %d".formatted(input.name(), index);
      return ParquetFile.unreadable(file.file, where, thrown);
    }
  }

  /** What the footers of some files say as one table, and what its pages have shown. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Footers(
      List<Group> groups,
      long[] sizes,
      TableSchema schema,
      long digest,
      Map<Choice, Long> openBytes) {}

  private static final SharedCache<Footers> CACHE = new SharedCache<>();

  /** The cache keeps it only while something else does. */
  private final Footers footers;

  private final List<String> columns;

  /** Reads every footer, unless this process has. {@code columns} is null for all. */
  public ParquetFiles(List<Path> paths, List<String> columns) throws IOException {
    this(() -> Found.onDisk(Listing.filesOf(paths)), columns, List.of(), null);
  }

  /**
   * @param others are never opened, but their folders have a say in the partitions' types
   * @param json for {@link DeltaHints#parse}, or null if they are plain files
   */
  ParquetFiles(Step<Found> search, List<String> columns, List<Path> others, byte[] json)
      throws IOException {
    this.columns = columns;
    String log = json == null ? null : new String(json, UTF_8);
    try {
      Found found = search.run();
      if (log == null) {
        // A folder may have become a table while its files stayed.
        Listing.refuseTables(found.tree(), found.paths());
      }
      List<Path> all =
          Stream.concat(found.paths().stream(), others.stream().map(Path::toAbsolutePath)).toList();
      footers =
          CACHE.get(Arrays.asList(found.inputs(), all, log), () -> read(found.inputs(), all, log));
      footers.schema.checkColumns(columns);
    } catch (DataException bad) {
      throw new LoaderException(LoaderException.Kind.DATA, Tree.withUrls(bad.getMessage()));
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
    return new RowGroups(footers.groups, choice, footers.openBytes, scan.space());
  }

  /** {@code paths} are those of the inputs, and then of any others. */
  private static Footers read(List<InputFile> inputs, List<Path> paths, String json)
      throws IOException {
    Map<Object, FileSchema<StoredColumn>> schemas = new ConcurrentHashMap<>();
    List<ParquetFile> files =
        SideBySide.each(inputs, i -> ParquetFile.read(inputs.get(i), schemas));
    TableLog log = json == null ? null : DeltaHints.parse(json);
    boolean allEmpty = files.stream().allMatch(file -> file.totalRows == 0);
    IntPredicate hasSay = i -> allEmpty || i >= files.size() || files.get(i).totalRows > 0;
    Partitions partitions = log != null ? Partitions.NONE : new Partitions(paths, hasSay);
    List<Group> groups = new ArrayList<>();
    List<Member> members = new ArrayList<>();
    long digest = 0;
    for (ParquetFile file : files) {
      Map<String, String> values =
          log != null ? log.partitions().get(members.size()) : partitions.of(members.size());
      digest = Permutation.derive(Permutation.derive(digest, file.digest), values.hashCode());
      Member member =
          new Member(file.file, file.totalRows, file.schema, values, log != null, file::hasNulls);
      members.add(member);
      long before = 0;
      for (int index = 0; index < file.rows.size(); before += file.rows.get(index++)) {
        groups.add(new Group(file, member, index, before));
      }
    }
    long[] sizes = groups.stream().mapToLong(Group::rows).toArray();
    TableSchema schema = new TableSchema(members, partitions, log);
    return new Footers(groups, sizes, schema, digest, new ConcurrentHashMap<>());
  }
}
