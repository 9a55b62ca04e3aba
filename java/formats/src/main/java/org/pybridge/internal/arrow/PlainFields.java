package org.pybridge.internal.arrow;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.pybridge.Tensor;
import org.pybridge.internal.Access;
import org.pybridge.internal.Provenance;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Utf8;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.pipeline.Filler;
import org.pybridge.internal.schema.Choice;

/**
 * The rules of {@code ArrowFile} and {@code ArrowBatches}, whose fields no {@code Field} shapes:
 * which types they take, and what a null becomes. The values take every source's way, through
 * {@link Conversion} and the pipeline's shaping.
 *
 * <p>Neither is a {@code Dataset}. A reader's vectors must move to tensors, and a table is counted
 * first, is shared out by rows, and keeps its nulls for a loader's {@code fill}.
 *
 * @param place starts an error by saying where the record batch is from
 */
public record PlainFields(Supplier<String> place) {
  /**
   * Returns the leaves of the columns with these names, or of all if that is null: text, tensors or
   * flat lists, of which a map has two.
   */
  public List<ArrowLeaf> choose(ArrowSchema schema, List<String> names) {
    List<ArrowLeaf> chosen = new ArrayList<>();
    Set<String> taken = new HashSet<>();
    Map<String, Integer> places = new HashMap<>();
    for (int i = 0; i < schema.names.size(); i++) {
      places.merge(schema.names.get(i), i, (first, second) -> -1);
    }
    for (String name : names == null ? schema.names : names) {
      Integer column = places.get(name);
      if (column == null) {
        throw new IllegalArgumentException(
            "%sThere is no column \"%s\". Choose among %s."
                .formatted(place.get(), name, schema.names));
      } else if (column < 0) {
        throw new IllegalArgumentException(
            "%s%d columns are named \"%s\", and a batch needs distinct names. Rename them."
                .formatted(place.get(), Collections.frequency(schema.names, name), name));
      }
      for (ArrowLeaf leaf : schema.leaves.get(column)) {
        Element element = leaf.type().element();
        if (element.kind() == Element.Kind.REFUSED) {
          throw error(name, element.unit());
        } else if (leaf.path().size() != (schema.isMap(column) ? 2 : 1) || !isPlain(leaf.type())) {
          throw error(name, schema.unsupported(column));
        } else if (!taken.add(leaf.name())) {
          throw error(leaf.name(), "shares its name with a part of a map. Rename one of them.");
        } else if (element.kind() == Element.Kind.WHOLE_DECIMAL) {
          Provenance.noteRevised();
        }
        chosen.add(leaf);
      }
    }
    return chosen;
  }

  private static boolean isPlain(ColumnType type) {
    boolean flat = type.sizes().size() <= 1;
    return type.element().dtype() == null
        ? flat && type.element().kind() == Element.Kind.TEXT
        : !type.isUntyped() && (flat || !type.sizes().contains(ColumnType.ANY));
  }

  /**
   * Returns the first rows of an array, with no null but those that become NaN or None. A wrong
   * offset is thrown as corruption.
   */
  public Column take(ArrowLeaf leaf, ArrowArray array, int count, Chunk chunk, Workspace space) {
    ColumnType type = leaf.type();
    Conversion conversion = new Conversion(chunk, space, true, null);
    Runs runs = Runs.range(0, count).over(array);
    Conversion.Rows rows =
        new Conversion.Rows(leaf.layout(), type.sizes(), type.element().dtype(), runs);
    Column column;
    try {
      column = conversion.take(rows, runs);
    } catch (DataException bad) {
      DataException first = conversion.locate(bad, rows);
      if (first.getCause() instanceof DataException cause) {
        throw ArrowArray.corrupt(leaf.name(), "%s", cause.getMessage());
      }
      throw error(leaf.name(), first.predicate("row " + first.index));
    }
    DataException bad = type.element().dtype() == null ? null : refusedNull(leaf, column);
    if (bad != null) {
      throw error(leaf.name(), bad.predicate("row " + bad.rowIn(column) + " of a record batch"));
    }
    return column;
  }

  /**
   * Adds what {@link #take} returned. A null fixed-size list of floats is all NaN.
   *
   * @param shared a tensor that has the column's memory already, or null
   */
  public static void add(ArrowLeaf leaf, Column column, Tensor shared, Chunk chunk, Filler filler) {
    String name = leaf.name();
    Element element = leaf.type().element();
    if (column instanceof Column.Text text) {
      filler.batch().putStrings(name, Utf8.strings(text, 0, text.size()));
      return;
    } else if (shared != null) {
      filler.batch().put(name, shared);
    } else {
      Double fill = element.dtype() != null && Casts.isFloat(element.dtype()) ? Double.NaN : null;
      chunk.add(Field.of(name, name, null, fill), List.of(column));
      filler.add(chunk);
    }
    Access.INSIDES.note(filler.batch(), name, element, element.kind() == Element.Kind.DECIMAL);
  }

  /** Returns null if all nulls are allowed. A null fixed-size list has null items, which decide. */
  private static DataException refusedNull(ArrowLeaf leaf, Column column) {
    boolean hasOffsets = leaf.layout().kind() == ArrayLayout.Kind.LISTS;
    for (; column instanceof Column.Lists lists; column = lists.items()) {
      if (hasOffsets && lists.nulls() != null) {
        String remedy = "Drop such rows, or fill them with empty lists.";
        return new DataException("a null in place of a list,", remedy)
            .at(lists, lists.nulls().nextSetBit(0));
      }
    }
    if (column instanceof Column.Numbers numbers
        && numbers.nulls() != null
        && !Casts.isFloat(numbers.dtype())) {
      String remedy =
          "Only floats and text can hold one: fill or drop the nulls, or cast numbers to floats to"
              + " get NaN.";
      return new DataException("a null", remedy).at(numbers, numbers.nulls().nextSetBit(0));
    }
    return null;
  }

  private IllegalArgumentException error(String column, String predicate) {
    return new IllegalArgumentException(place.get() + Choice.title(column) + " " + predicate);
  }
}
