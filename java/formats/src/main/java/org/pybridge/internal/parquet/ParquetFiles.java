package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.Shard;
import org.pybridge.internal.OpenedFiles;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dealing.DealtRows;
import org.pybridge.internal.dealing.RowGroups;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.files.Listing;
import org.pybridge.internal.files.SharedCache;
import org.pybridge.internal.footer.ParquetFile;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.footer.StoredColumn;
import org.pybridge.internal.schema.Choice;
import org.pybridge.internal.schema.FileSchema;
import org.pybridge.internal.schema.Partitions;
import org.pybridge.internal.schema.TableSchema;

/** What stands behind {@code ParquetSource}: the row groups of all files. It is immutable. */
@SuppressWarnings("try")
public final class ParquetFiles implements BatchSource, RowGroups {
  /** A row group of a file, which has {@code before} rows in the groups before it. */
  record Group(ParquetFile file, int index, long before, Map<String, String> partitions) {
    long rows() {
      return file.rows[index];
    }
  }

  /** What the footers of some files say. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Footers(List<Group> groups, long[] sizes, TableSchema schema, long digest) {}

  private static final SharedCache<Footers> CACHE = new SharedCache<>();

  private final Footers footers;
  private final List<String> columns;

  /** Reads every footer, unless this process has. {@code columns} is null for all. */
  public ParquetFiles(List<Path> paths, List<String> columns) throws IOException {
    this.columns = columns;
    try {
      List<Path> found = Listing.filesOf(paths);
      Listing.checkFiles(found); // A folder may have become a table while its files stayed.
      footers = CACHE.get(found, files -> parse(found, files));
      footers.schema.checkColumns(columns);
    } catch (DataException bad) {
      throw new LoaderException(LoaderException.Kind.DATA, bad.getMessage());
    }
  }

  @Override
  public BatchIterator open(Shard shard) {
    OpenedFiles.note(footers.digest);
    return new DealtRows("ParquetSource", this, shard);
  }

  @Override
  public long[] sizes() {
    return footers.sizes;
  }

  @Override
  public Choice choose(Selection selection, boolean everyRow) {
    return footers.schema.choose(selection, columns, everyRow);
  }

  @Override
  public Opener opener(Choice choice, Workspace space) {
    return (group, firstRow) ->
        GroupReader.open(footers.groups.get(group), firstRow, choice, space);
  }

  private static Footers parse(List<Path> paths, List<InputFile> inputs) throws IOException {
    List<ParquetFile> files = new ArrayList<>();
    Map<List<ParquetLeaf>, FileSchema<StoredColumn>> schemas = new HashMap<>();
    for (InputFile input : inputs) {
      files.add(ParquetFile.read(input, schemas));
    }
    boolean allEmpty = files.stream().allMatch(file -> file.totalRows == 0);
    Partitions partitions = new Partitions(paths, i -> allEmpty || files.get(i).totalRows > 0);
    List<Group> groups = new ArrayList<>();
    List<TableSchema.Member> members = new ArrayList<>();
    long digest = 0;
    for (ParquetFile file : files) {
      Map<String, String> values = partitions.of(members.size());
      digest = Permutation.derive(Permutation.derive(digest, file.digest), values.hashCode());
      members.add(
          new TableSchema.Member(file.file, file.totalRows, file.schema, values, file::hasNulls));
      long before = 0;
      for (int index = 0; index < file.rows.length; before += file.rows[index++]) {
        groups.add(new Group(file, index, before, values));
      }
    }
    long[] sizes = groups.stream().mapToLong(Group::rows).toArray();
    return new Footers(groups, sizes, new TableSchema(members, partitions), digest);
  }
}
