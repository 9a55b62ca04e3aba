package org.pybridge.internal.arrow;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.pybridge.internal.Access;
import org.pybridge.internal.Provenance;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.dataset.Reading;
import org.pybridge.internal.files.Damage;
import org.pybridge.internal.pipeline.Filler;

/**
 * The rules of {@code ArrowFile} and {@code ArrowBatches}, whose fields no {@code Field} shapes:
 * which types they take, and what a null becomes.
 *
 * @param place starts an error by saying where the record batch is from
 */
public record PlainFields(Supplier<String> place) {
  /** Returns where the columns with these names are, or all of them if {@code names} is null. */
  public List<Integer> find(List<String> present, List<String> names) {
    Map<String, Integer> byName = new HashMap<>();
    for (int i = 0; i < present.size(); i++) {
      String name = present.get(i);
      if (byName.put(name, i) != null && (names == null || names.contains(name))) {
        throw new IllegalArgumentException(
            "%s%d columns are named \"%s\", and a batch needs distinct names. Rename them."
                .formatted(place.get(), Collections.frequency(present, name), name));
      }
    }
    List<Integer> columns = new ArrayList<>();
    for (String name : names == null ? present : names) {
      if (!byName.containsKey(name)) {
        throw new IllegalArgumentException(
            "%sThere is no column \"%s\". Choose among %s.".formatted(place.get(), name, present));
      }
      columns.add(byName.get(name));
    }
    return columns;
  }

  /** Returns the type of a field's first leaf, if it is text, a tensor or a list of numbers. */
  public ArrayType typeOf(ArrowLeaf leaf) {
    try {
      if (leaf.chain().stream().anyMatch(field -> field.getType() instanceof ArrowType.Struct)) {
        throw leaf.unsupported();
      }
      ArrayType type = leaf.type();
      if (type.type().element().kind() == Element.Kind.WHOLE_DECIMAL) {
        Provenance.noteRevised();
      }
      if (!type.type().isUntyped()
          && (type instanceof BytesType bytes ? bytes.text() : isDense(type) || isRagged(type))) {
        return type;
      }
      throw leaf.unsupported();
    } catch (DataException misfit) {
      throw refusal(misfit, leaf.chain().get(0).getName());
    }
  }

  /**
   * Returns a column with no null but those that become NaN or None.
   *
   * @param inFile whether a wrong offset is to be thrown as {@link Damage}
   */
  public Column take(String name, ArrayType type, Runs rows, Room room, boolean inFile) {
    Column column;
    try {
      column = type.take(rows, room);
    } catch (DataException misfit) {
      DataException first = Conversion.locate(misfit, type, rows, room.space());
      if (inFile && first.getCause() instanceof Damage damage) {
        throw Damage.in(name, damage.getMessage());
      }
      throw refusal(first, name);
    }
    DataException misfit = nullIn(column, type);
    if (misfit != null) {
      throw refusal(misfit, name);
    }
    return column;
  }

  /** Adds what {@link #take} returned. A null fixed-size list of floats is all NaN. */
  public static void add(String name, ArrayType type, Column column, Chunk chunk, Filler filler) {
    if (column instanceof Column.Texts texts) {
      filler.batch().putStrings(name, texts.values());
      return;
    }
    Double fill = Casts.isFloat(((Column.Numbers) innermost(column)).dtype()) ? Double.NaN : null;
    chunk.add(
        new Field(name, List.of(name), false, null, fill, null, null, false), List.of(column));
    filler.add(chunk);
    if (type.type().element().kind() == Element.Kind.DECIMAL) {
      Access.INSIDES.markRounded(filler.batch(), name);
    }
  }

  public static Column innermost(Column column) {
    return column instanceof Column.Lists lists ? innermost(lists.items()) : column;
  }

  private IllegalArgumentException refusal(DataException misfit, String name) {
    return new IllegalArgumentException(
        place.get() + misfit.in(Reading.usual(name).title(), "row " + misfit.index).getMessage());
  }

  private static boolean isDense(ArrayType type) {
    return type instanceof NumberType
        || (type instanceof TensorType tensor && isDense(tensor.items()))
        || (type instanceof ListType list
            && list.size() != ColumnType.ANY
            && isDense(list.items()));
  }

  private static boolean isRagged(ArrayType type) {
    return type instanceof ListType list && list.items() instanceof NumberType;
  }

  /** The misfit's row counts this column's values. A null fixed-size list has null items. */
  private static DataException nullIn(Column column, ArrayType type) {
    DataException misfit = null;
    if (column instanceof Column.Lists lists && type instanceof ListType && lists.nulls() != null) {
      misfit =
          new DataException(
              row ->
                  "has a null in place of a list, in %s of a record batch. Drop such rows, or fill them with empty lists."
                      .formatted(row));
      misfit.index = lists.nulls().nextSetBit(0);
    } else if (column instanceof Column.Lists lists) {
      misfit = nullIn(lists.items(), type instanceof ListType list ? list.items() : null);
      if (misfit != null) {
        misfit.index = lists.listOf(misfit.index);
      }
    } else if (column instanceof Column.Numbers numbers
        && numbers.nulls() != null
        && !Casts.isFloat(numbers.dtype())) {
      misfit =
          new DataException(
              row ->
                  "has a null in %s of a record batch, and only floats and text can hold one. Fill or drop the nulls, or cast numbers to floats to get NaN."
                      .formatted(row));
      misfit.index = numbers.nulls().nextSetBit(0);
    }
    return misfit;
  }
}
