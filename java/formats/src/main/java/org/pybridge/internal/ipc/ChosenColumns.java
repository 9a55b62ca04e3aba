package org.pybridge.internal.ipc;

import java.io.IOException;
import java.util.Collection;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.pybridge.internal.arrow.ArrayLayout;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.ArrowLeaf;
import org.pybridge.internal.arrow.Conversion;
import org.pybridge.internal.arrow.Runs;
import org.pybridge.internal.arrow.TextDictionaries;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.ipc.Catalog.Block;
import org.pybridge.internal.schema.Choice;
import org.pybridge.internal.schema.Choice.Input;
import org.pybridge.internal.schema.FileSchema;

/** The columns that a choice needs from some Arrow files, each with a place. It never changes. */
public final class ChosenColumns {
  private record Source(int place, ArrayLayout layout) {}

  final Choice choice;
  public final List<String> names;
  private final IdentityHashMap<Input, Source> sources = new IdentityHashMap<>();

  public ChosenColumns(Collection<FileSchema<ArrowLeaf>> schemas, Choice choice) {
    this.choice = choice;
    Map<String, Integer> places = new LinkedHashMap<>();
    for (Input input : choice.inputs) {
      places.putIfAbsent(input.name(), places.size());
      sources.put(input, new Source(places.get(input.name()), layoutOf(input, schemas)));
    }
    names = List.copyOf(places.keySet());
  }

  /**
   * Returns each column's array in a record batch, or null where its file has only nulls.
   *
   * @param readers by column; it gains those that it lacks
   * @param space for their dictionaries, or null if the body is mapped
   */
  ArrowArray[] read(
      IpcFile file, Block block, Map<String, ColumnReader> readers, Workspace space, Body body)
      throws IOException {
    return file.checked(
        () -> {
          BatchMessage message = block.message(file);
          ArrowArray[] arrays = new ArrowArray[names.size()];
          for (int i = 0; i < arrays.length; i++) {
            ArrowLeaf leaf = block.file().columns().stored(names.get(i));
            if (leaf != null) {
              ColumnReader reader =
                  readers.computeIfAbsent(names.get(i), name -> new ColumnReader(name, space));
              arrays[i] = reader.read(file, leaf, message, block.dictionaries(), body);
            }
          }
          return arrays;
        });
  }

  /** Returns null for a scan with no fields, whose text can only become strings. */
  static TextDictionaries dictionariesFor(Scan scan) {
    return scan.selection().declared() == null ? null : new TextDictionaries(scan.space());
  }

  /** Adds the fields to a chunk. The function gives the rows of the column with some place. */
  void convert(Conversion conversion, IntFunction<Runs> rows) {
    conversion.addAll(
        choice,
        input -> {
          Source source = sources.get(input);
          return new Conversion.Rows(
              source.layout, input.type().sizes(), input.dtype(), rows.apply(source.place));
        });
  }

  /**
   * As {@link #convert}, for all of a record batch of {@code ArrowFile} or {@code ArrowBatches}.
   * There a null list of a fixed size is one of null numbers, and so of NaN.
   */
  public void convertWhole(ArrowArray[] arrays, int rows, Chunk chunk, Workspace space) {
    Runs all = Runs.range(0, rows);
    convert(new Conversion(chunk, space, true, null), column -> all.over(arrays[column]));
    chunk.inputs.forEach(input -> input.columns().replaceAll(ChosenColumns::withOnlyNullItems));
  }

  private static Column withOnlyNullItems(Column column) {
    return column instanceof Column.Lists lists
            && lists.length() >= 0
            && lists.innermost() instanceof Column.Numbers
        ? Column.Lists.fixed(withOnlyNullItems(lists.items()), lists.size(), lists.length(), null)
        : column;
  }

  /** Any file that has the column to its full depth shows how its lists are stored. */
  private static ArrayLayout layoutOf(Input input, Collection<FileSchema<ArrowLeaf>> schemas) {
    for (FileSchema<ArrowLeaf> schema : schemas) {
      ArrowLeaf leaf = schema.stored(input.name());
      ColumnType own = leaf == null ? null : schema.typeOf(input.name());
      if (own != null
          && own.isUntyped() == input.type().isUntyped()
          && own.sizes().size() == input.type().sizes().size()) {
        return leaf.layout();
      }
    }
    return ArrayLayout.NULLS;
  }
}
