package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.Shard;
import org.pybridge.internal.Refusal;
import org.pybridge.internal.dealing.DealtRows;
import org.pybridge.internal.dealing.RowGroups;
import org.pybridge.internal.rows.BadData;
import org.pybridge.internal.rows.Field;
import org.pybridge.internal.rows.Reading;
import org.pybridge.internal.rows.Selection;
import org.pybridge.internal.rows.Workspace;

/** What stands behind {@code ParquetSource}: the row groups of all files. It is immutable. */
@SuppressWarnings("try")
public final class ParquetFiles implements BatchSource, RowGroups {
  /** A row group of a file, which has {@code before} rows in the groups before it. */
  record Group(ParquetFile file, int index, long before, Map<String, String> partitions) {
    long rows() {
      return file.rows[index];
    }
  }

  private final List<Group> groups = new ArrayList<>();
  private final Catalog catalog;
  private final Collection<String> names;

  /** Reads every footer. {@code columns} is null for all. */
  public ParquetFiles(List<Path> paths, List<String> columns) throws IOException {
    try {
      List<Path> found = Folders.filesOf(paths);
      List<Map<String, String>> partitions = Partitions.of(found);
      List<ParquetFile> files = new ArrayList<>();
      Map<List<Leaf>, List<Leaf>> schemas = new HashMap<>();
      for (int i = 0; i < found.size(); i++) {
        ParquetFile file = ParquetFile.read(found.get(i), schemas);
        files.add(file);
        long before = 0;
        for (int index = 0; index < file.rows.length; before += file.rows[index++]) {
          groups.add(new Group(file, index, before, partitions.get(i)));
        }
      }
      catalog = new Catalog(files, partitions);
      names = columns == null ? catalog.names() : check(columns);
    } catch (BadData bad) {
      throw new Refusal(Refusal.Kind.DATA, bad.getMessage());
    }
  }

  @Override
  public BatchIterator open(Shard shard) {
    return new DealtRows("ParquetSource", this, shard);
  }

  @Override
  public long[] sizes() {
    return groups.stream().mapToLong(Group::rows).toArray();
  }

  @Override
  public Opener select(Selection selection, Workspace space) {
    Map<Field, List<Reading>> fields = new LinkedHashMap<>();
    Map<Reading, ColumnType> types = new LinkedHashMap<>();
    for (Field field : selection.among(names)) {
      List<Reading> readings = Reading.of(field, this::isDecimal);
      fields.put(field, readings);
      readings.forEach(one -> types.computeIfAbsent(one, key -> catalog.typeOf(key.column())));
    }
    return new Opener() {
      @Override
      public Reader open(int group, long firstRow) throws Exception {
        return GroupReader.open(groups.get(group), firstRow, catalog, fields, types, space);
      }

      @Override
      public boolean hasDecimals(String column) {
        return isDecimal(column);
      }
    };
  }

  private boolean isDecimal(String column) {
    return catalog.typeOf(column).values().kind() == ValueType.Kind.DECIMAL;
  }

  private List<String> check(List<String> columns) {
    if (columns.isEmpty() || columns.stream().distinct().count() < columns.size()) {
      throw new BadData(
          "The columns are %s. Name at least one, and each once."
              .formatted(Selection.list(columns)));
    }
    new Selection(columns.stream().map(Field::of).toList()).among(catalog.names());
    columns.forEach(catalog::typeOf);
    return columns;
  }
}
