package org.pybridge.internal.parquet;

import java.io.IOException;
import java.math.BigDecimal;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Dictionary;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.files.Holds;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.footer.StoredColumn.VectorPart;
import org.pybridge.internal.parquet.ParquetFiles.Group;
import org.pybridge.internal.schema.Choice;
import org.pybridge.internal.schema.Choice.Input;
import org.pybridge.internal.schema.TableSchema.Member;

/**
 * Reads the chosen columns of one row group. It holds a page of each, and the dictionary that the
 * page needs. A worker's other readers of that row group share those.
 */
@SuppressWarnings("try")
final class GroupReader implements ChunkReader {
  private final Group group;
  private final Choice choice;
  private final Workspace space;
  private final InputFile.Handle handle;
  private final int[] block = new int[PageValues.BLOCK];

  /** For each input, one for each leaf that the file stores it in. */
  private final IdentityHashMap<Input, List<LeafReader>> readers = new IdentityHashMap<>();

  /** One with a single entry, for each partition's value that is text. */
  private final Map<String, Dictionary> partitions = new HashMap<>();

  private long row;

  /** Takes over the handle. */
  GroupReader(
      Group group,
      InputFile.Handle handle,
      long row,
      Choice choice,
      Holds<SharedLeaf.Key, SharedLeaf> shared,
      Workspace space)
      throws IOException {
    this.group = group;
    this.row = row;
    this.choice = choice;
    this.space = space;
    this.handle = handle;
    try {
      for (Input input : choice.inputs) {
        start(input, shared);
      }
    } catch (IOException | RuntimeException | Error e) {
      try (GroupReader closing = this) {
        throw e;
      }
    }
  }

  @Override
  public Chunk next(int rows) throws IOException {
    long first = group.before() + row;
    Chunk chunk = new Chunk(index -> "row " + (first + index) + " of " + group.file().file);
    try {
      IdentityHashMap<Input, Column> columns = new IdentityHashMap<>();
      boolean loaded = false;
      for (Input input : choice.inputs) {
        columns.put(input, read(input, rows, chunk));
        for (LeafReader reader : readers.get(input)) {
          loaded |= reader.hasLoaded();
        }
      }
      if (loaded) {
        // A file that is written over may have sound pages in the same places, with other values.
        handle.checkUnwritten();
      }
      choice.fields.forEach(
          (field, own) -> chunk.add(field, own.stream().map(columns::get).toList()));
      choice.noteTypes(chunk);
      row += rows;
      return chunk;
    } catch (IOException e) {
      chunk.close();
      throw changed(e);
    } catch (RuntimeException | Error e) {
      chunk.close();
      throw e;
    }
  }

  @Override
  public void close() throws IOException {
    readers.values().forEach(own -> own.forEach(LeafReader::close));
    partitions.values().forEach(Dictionary::close);
    partitions.clear();
    handle.close();
  }

  private void start(Input input, Holds<SharedLeaf.Key, SharedLeaf> shared) throws IOException {
    List<LeafReader> own = new ArrayList<>();
    readers.put(input, own);
    try {
      for (ParquetLeaf stored : group.leaves(input)) {
        ParquetLeaf leaf = stored.as(stored.type().readAs(input.dtype()));
        SharedLeaf.Key key = new SharedLeaf.Key(group, leaf, input.wantsDigits());
        own.add(
            new LeafReader(
                group, shared.hold(key, () -> new SharedLeaf(key)), handle, block, space));
        own.get(own.size() - 1).skip(row);
      }
    } catch (IOException | RuntimeException | StackOverflowError e) {
      throw group.failure(input, e);
    }
  }

  private Column read(Input input, int rows, Chunk chunk) throws ClosedChannelException {
    List<LeafReader> own = readers.get(input);
    if (own.isEmpty()) {
      return constant(input, rows, chunk);
    }
    try {
      List<Column> leaves = new ArrayList<>();
      ColumnType all = input.read();
      boolean vector = own.size() > 1;
      // Mapped Arrow casts all the items of such lists as it reads them, and the formats must
      // agree.
      boolean mixed = !vector && all.isList() && all.element().kind() == Element.Kind.MIXED;
      for (LeafReader reader : own) {
        // Each file gives its own numbers, which the field then casts.
        ColumnType stored = reader.leaf.column();
        ColumnType type =
            stored.isUntyped() || input.wantsDigits() ? all : all.withElement(stored.element());
        leaves.add(reader.read(rows, vector ? stored : type, mixed ? input.dtype() : null, chunk));
        if (row + rows == group.rows()) {
          reader.checkEnd();
        }
      }
      VectorPart part = vector ? group.file().schema.stored(input.name()).part() : null;
      return vector ? SparkVectors.assemble(leaves, part, chunk, space) : leaves.get(0);
    } catch (IOException | RuntimeException | StackOverflowError e) {
      throw e instanceof DataException bad && bad.lacksPlace()
          ? bad.in(input.title(), chunk.rowName(bad.index))
          : group.failure(input, e);
    }
  }

  /** For a column that the file has no values of: a partition's value, or null. */
  private Column constant(Input input, int rows, Chunk chunk) {
    Member member = group.member();
    String value = member.isPartition(input.name()) ? member.partitions().get(input.name()) : null;
    boolean number = value != null && input.read().element().kind() != Element.Kind.TEXT;
    Element own =
        member.logged() ? input.type().element().readAs(input.dtype()) : Element.of(DType.INT64);
    try (ColumnBuilder column =
        ColumnBuilder.of(number ? ColumnType.of(own) : input.read(), space)) {
      column.reserve(rows);
      if (number) {
        Copies.repeat(bitsOf(value, own), Casts.width(own.dtype()), column.extend(rows), rows);
      } else if (value == null) {
        column.addNulls(rows);
      } else {
        column.gather(partitions.computeIfAbsent(value, this::dictionaryOf), new int[rows], rows);
      }
      return column.finish(chunk);
    } catch (DataException bad) {
      throw bad.lacksPlace() ? bad.in(input.title(), chunk.rowName(0)) : bad;
    }
  }

  private static long bitsOf(String number, Element element) {
    return switch (element.kind()) {
      case FLOAT32 -> Float.floatToRawIntBits(Float.parseFloat(number));
      case FLOAT64, DECIMAL -> Double.doubleToRawLongBits(Double.parseDouble(number));
      case WHOLE_DECIMAL -> Casts.whole(new BigDecimal(number));
      default -> Long.parseLong(number);
    };
  }

  private Dictionary dictionaryOf(String value) {
    Chunk memory = new Chunk(index -> "");
    return new Dictionary(Column.Text.of(List.of(value), memory, space), memory::close);
  }

  static DataException changed(IOException e) throws ClosedChannelException {
    if (e instanceof ClosedChannelException interrupted) {
      throw interrupted;
    }
    return new DataException(e.getMessage());
  }
}
