package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.files.Damage;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.footer.StoredColumn;
import org.pybridge.internal.parquet.ParquetFiles.Group;
import org.pybridge.internal.schema.Choice;
import org.pybridge.internal.schema.Choice.Input;

/** Reads the chosen columns of one row group. It holds a page and a dictionary of each. */
@SuppressWarnings("try")
final class GroupReader implements ChunkReader {
  private final Group group;
  private final Choice choice;
  private final Workspace space;
  private final InputFile.Handle handle;
  private final Scratch scratch;

  /** For each input that the file stores, one for each of its leaves. */
  private final IdentityHashMap<Input, List<LeafReader>> readers = new IdentityHashMap<>();

  private long row;

  private GroupReader(Group group, long row, Choice choice, Workspace space)
      throws ClosedChannelException {
    this.group = group;
    this.row = row;
    this.choice = choice;
    this.space = space;
    scratch = new Scratch(space);
    try {
      handle = group.file().file.open();
    } catch (ClosedChannelException interrupted) {
      throw interrupted;
    } catch (IOException e) {
      throw new DataException(e.getMessage());
    }
  }

  static GroupReader open(Group group, long firstRow, Choice choice, Workspace space)
      throws IOException {
    GroupReader reader = new GroupReader(group, firstRow, choice, space);
    try {
      for (Input input : choice.inputs) {
        StoredColumn stored = group.file().schema.stored(input.name());
        for (ParquetLeaf leaf : stored == null ? List.<ParquetLeaf>of() : stored.leaves()) {
          reader.start(input, leaf.as(leaf.type().readAs(input.dtype())));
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
      IdentityHashMap<Input, Column> columns = new IdentityHashMap<>();
      for (Input input : choice.inputs) {
        columns.put(input, read(input, rows, chunk));
      }
      checkUnwritten();
      choice.fields.forEach(
          (field, own) -> chunk.add(field, own.stream().map(columns::get).toList()));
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
    readers.values().forEach(own -> own.forEach(LeafReader::close));
    scratch.close();
    handle.close();
  }

  private void start(Input input, ParquetLeaf leaf) throws IOException {
    Pages pages = new Pages(handle, group.file().extent(group.index(), leaf), scratch, space);
    LeafReader reader = new LeafReader(leaf, pages, group.file().writer, space);
    readers.computeIfAbsent(input, key -> new ArrayList<>()).add(reader);
    try {
      reader.skip(row);
    } catch (IOException | RuntimeException | StackOverflowError e) {
      throw failure(input.name(), e);
    }
  }

  private Column read(Input input, int rows, Chunk chunk) throws IOException {
    List<LeafReader> own = readers.get(input);
    try {
      if (own == null || own.size() == 1) {
        return read(input, own == null ? null : own.get(0), input.type().sizes(), rows, chunk);
      }
      List<Column> leaves = new ArrayList<>();
      for (LeafReader reader : own) {
        leaves.add(read(input, reader, reader.leaf.column().sizes(), rows, chunk));
      }
      return SparkVectors.assemble(
          leaves, group.file().schema.stored(input.name()).part(), chunk, space);
    } catch (DataException misfit) {
      throw misfit.in(input.title(), chunk.rowName(misfit.index));
    } catch (IOException | RuntimeException | StackOverflowError e) {
      throw failure(input.name(), e);
    }
  }

  /** With no reader, the column is a partition's value or null. */
  private Column read(Input input, LeafReader reader, List<Integer> sizes, int rows, Chunk chunk)
      throws IOException {
    // Each file gives its own type, which the field then casts.
    boolean typed = reader != null && !reader.leaf.column().isUntyped();
    boolean absent = reader == null && group.file().schema.typeOf(input.name()) == null;
    String constant = absent ? group.partitions().get(input.name()) : null;
    Element values = typed ? reader.leaf.type() : input.type().element();
    if (constant != null && values.kind() != Element.Kind.TEXT) {
      values = Element.of(Element.Kind.INT64);
    }
    ColumnBuilder column = chunk.own(new ColumnBuilder(values, sizes, space));
    column.reserve(rows, reader == null ? rows : reader.itemsIn(rows, group.rows()));
    if (reader != null) {
      column.items.earliest = reader.leaf.earliest();
      reader.read(rows, column);
      if (row + rows == group.rows()) {
        reader.checkEnd();
      }
    } else if (constant != null) {
      column.items.repeat(constant, rows);
    } else {
      column.addNullRows(rows);
    }
    try {
      return column.finish();
    } catch (DataException misfit) {
      misfit.index = column.rowOfMisfit();
      throw misfit;
    }
  }

  /** A file that is written over may have sound pages in the same places, with other values. */
  private void checkUnwritten() {
    boolean loaded = false;
    for (List<LeafReader> own : readers.values()) {
      for (LeafReader reader : own) {
        loaded |= reader.hasLoaded();
      }
    }
    if (loaded && handle.wasWritten()) {
      throw new DataException(group.file().file.changed().getMessage());
    }
  }

  private RuntimeException failure(String name, Throwable thrown) throws ClosedChannelException {
    if (thrown instanceof ClosedChannelException interrupted) {
      throw interrupted;
    }
    String where = "in the column \"%s\" of row group %d".formatted(name, group.index());
    return Damage.error(group.file().file, where, thrown);
  }

  private String rowName(long index) {
    return "row " + index + " of " + group.file().file;
  }
}
