package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.pybridge.internal.dealing.RowGroups;
import org.pybridge.internal.dealing.Stamp;
import org.pybridge.internal.parquet.ParquetFiles.Group;
import org.pybridge.internal.rows.Chunk;
import org.pybridge.internal.rows.Column;
import org.pybridge.internal.rows.Field;
import org.pybridge.internal.rows.Misfit;
import org.pybridge.internal.rows.Reading;
import org.pybridge.internal.rows.Workspace;

/** Reads the chosen columns of one row group. It holds a page and a dictionary of each. */
@SuppressWarnings("try")
final class GroupReader implements RowGroups.Reader {
  private final Group group;
  private final Map<Field, List<Reading>> fields;
  private final Map<Reading, ColumnType> types;
  private final Workspace space;
  private final Stamp opened;
  private final FileChannel channel;
  private final Scratch scratch;

  /** For the columns that the file stores. */
  private final Map<Reading, LeafReader> readers = new HashMap<>();

  /** For those that its folders give. Any other column is null. */
  private final Map<String, String> constants = new HashMap<>();

  private long row;

  private GroupReader(
      Group group,
      long row,
      Map<Field, List<Reading>> fields,
      Map<Reading, ColumnType> types,
      Workspace space)
      throws IOException {
    this.group = group;
    this.row = row;
    this.fields = fields;
    this.types = types;
    this.space = space;
    scratch = new Scratch(space);
    opened = Stamp.of(group.file().path);
    channel = group.file().open();
  }

  static GroupReader open(
      Group group,
      long firstRow,
      Catalog catalog,
      Map<Field, List<Reading>> fields,
      Map<Reading, ColumnType> types,
      Workspace space)
      throws IOException {
    GroupReader reader = new GroupReader(group, firstRow, fields, types, space);
    try {
      for (Reading reading : types.keySet()) {
        String name = reading.column();
        Leaf leaf = catalog.leaf(group.file(), name);
        if (leaf == null && group.partitions().get(name) != null) {
          reader.constants.put(name, group.partitions().get(name));
        } else if (leaf != null && !ColumnType.of(leaf).equals(ColumnType.NULL)) {
          reader.start(reading, leaf.readBy(reading));
        }
      }
      return reader;
    } catch (IOException | RuntimeException | Error e) {
      try (reader) {
        throw e;
      }
    }
  }

  @Override
  public Chunk next(int rows) throws Exception {
    long first = group.before() + row;
    Chunk chunk = new Chunk(index -> rowName(first + index));
    try {
      Map<Reading, Column> columns = new HashMap<>();
      for (Map.Entry<Reading, ColumnType> column : types.entrySet()) {
        columns.put(column.getKey(), read(column.getKey(), column.getValue(), rows, chunk));
      }
      checkUnwritten();
      fields.forEach((field, own) -> chunk.add(field, own.stream().map(columns::get).toList()));
      row += rows;
      return chunk;
    } catch (IOException | RuntimeException | Error e) {
      try (chunk) {
        throw e;
      }
    }
  }

  @Override
  public void close() throws IOException {
    readers.values().forEach(LeafReader::close);
    scratch.close();
    channel.close();
  }

  private void start(Reading reading, Leaf leaf) throws IOException {
    Pages pages = new Pages(channel, group.file().extent(group.index(), leaf), scratch, space);
    LeafReader reader = new LeafReader(leaf, pages, group.file().writer, space);
    readers.put(reading, reader);
    try {
      reader.skip(row);
    } catch (IOException | RuntimeException | StackOverflowError e) {
      throw failure(reading.column(), e);
    }
  }

  private Column read(Reading reading, ColumnType type, int rows, Chunk chunk) throws IOException {
    String name = reading.column();
    ValueType common = type.values().readBy(reading);
    LeafReader reader = readers.get(reading);
    // Each file converts its own values: one may have INT96 where another has microseconds.
    ValueType values = reader == null ? common : reader.typeOr(common);
    long expected = reader == null ? rows : reader.itemsIn(rows, group.rows());
    ColumnBuilder column = chunk.own(new ColumnBuilder(values, type.sizes(), space));
    try {
      column.reserve(rows, expected);
      if (reader != null) {
        reader.read(rows, column);
        if (row + rows == group.rows()) {
          reader.checkEnd();
        }
      } else if (constants.containsKey(name)) {
        column.items.repeat(constants.get(name), rows);
      } else {
        column.addNullRows(rows);
      }
      return column.finish();
    } catch (Misfit misfit) {
      long at = group.before() + row + column.rowOfMisfit();
      throw misfit.in(reading.title(), rowName(at));
    } catch (IOException | RuntimeException | StackOverflowError e) {
      throw failure(name, e);
    }
  }

  /** A file that is written over may have sound pages in the same places, with other values. */
  private void checkUnwritten() {
    boolean loaded = false;
    for (LeafReader reader : readers.values()) {
      loaded |= reader.hasLoaded();
    }
    if (loaded && opened.wasWritten()) {
      throw group.file().changed();
    }
  }

  private RuntimeException failure(String name, Throwable thrown) throws ClosedChannelException {
    if (thrown instanceof ClosedChannelException interrupted) {
      throw interrupted;
    }
    String where = "in the column \"%s\" of row group %d".formatted(name, group.index());
    return Damage.in(group.file().path, where, thrown);
  }

  private String rowName(long index) {
    return "row " + index + " of " + group.file().path;
  }
}
