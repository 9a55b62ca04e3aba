package org.pybridge.internal.ipc;

import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.pybridge.internal.arrow.ArrayType;
import org.pybridge.internal.arrow.Conversion;
import org.pybridge.internal.arrow.NumberType;
import org.pybridge.internal.arrow.Runs;
import org.pybridge.internal.schema.Choice;
import org.pybridge.internal.schema.Choice.Input;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.schema.FileSchema;

/** The columns that a choice needs from some Arrow files, and their conversions. */
final class ChosenColumns {
  private record Source(int place, ArrayType type) {}

  final Choice choice;

  /** In the order of {@link #storedIn}. */
  final List<String> names;

  private final IdentityHashMap<Input, Source> sources = new IdentityHashMap<>();

  ChosenColumns(Catalog catalog, Choice choice) {
    this.choice = choice;
    Map<String, Integer> places = new LinkedHashMap<>();
    List<FileSchema<Stored>> schemas = List.copyOf(catalog.schemas);
    for (Input input : choice.inputs) {
      places.putIfAbsent(input.name(), places.size());
      sources.put(input, new Source(places.get(input.name()), typeOf(input, schemas)));
    }
    names = List.copyOf(places.keySet());
  }

  /** Where each column is in a file that has rows, or null if it is all null there. */
  List<Stored> storedIn(Catalog.Entry file) {
    return names.stream().map(file.columns()::stored).toList();
  }

  /** Adds the fields to a chunk. The function gives the rows of the column with some place. */
  void convert(Conversion conversion, IntFunction<Runs> rows) {
    conversion.addAll(
        choice, input -> sources.get(input).type, input -> rows.apply(sources.get(input).place));
  }

  /** Any file that has the column to its full depth shows how its lists are stored. */
  private static ArrayType typeOf(Input input, List<FileSchema<Stored>> schemas) {
    ColumnType merged = input.type();
    for (FileSchema<Stored> schema : schemas) {
      Stored stored = schema.stored(input.name());
      ColumnType own = stored == null ? null : stored.type().type();
      if (own != null
          && own.isUntyped() == merged.isUntyped()
          && own.sizes().size() == merged.sizes().size()) {
        return stored.type().reading(merged.sizes(), input.dtype());
      }
    }
    return new NumberType(merged.element(), input.dtype());
  }
}
