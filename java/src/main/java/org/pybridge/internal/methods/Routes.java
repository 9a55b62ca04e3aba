package org.pybridge.internal.methods;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.pybridge.DType;
import org.pybridge.internal.adapters.objects.Columns;
import org.pybridge.internal.adapters.objects.WantedKeys;
import org.pybridge.internal.adapters.values.Members;
import org.pybridge.internal.adapters.values.Scalar;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.dataset.RowMethod;
import org.pybridge.internal.dataset.Schema;

/**
 * Decides, for one reader, where each wanted field comes from: the parent, a method's results, or
 * for a stack some columns from each. The parent is asked for those, and for the method's row.
 *
 * <p>The parent calls {@link #choose} once it knows its columns, which may be on its first read.
 * Usually the result's class tells the rest, and each side then reads its fields whole. Where only
 * the results tell, as with a {@code Map}, each side gives single columns, of which {@link Late}
 * makes the fields.
 */
final class Routes implements Selection.Chooser {
  private final RowMethod method;
  private final Selection wanted;
  private final boolean everyRow;

  /** The columns of the results, or null if only their values tell. */
  private final Map<String, ColumnType> declared;

  /** Null unless the results may be maps, and the loader's fields alone choose among their keys. */
  final WantedKeys keys;

  private final SeenTypes parentTypes = new SeenTypes();
  private final SeenTypes resultTypes = new SeenTypes();

  // The parent's columns, and all that follows from them.
  private Map<String, ColumnType> columns;
  private final Map<String, Field> asked = new LinkedHashMap<>();
  private final Set<String> digits = new HashSet<>();
  private Selection ofParent;
  RecordCell row;

  /** What to collect of the results. */
  Selection ofResults;

  /** The name of the field that the parent gives for each of the row's leaves. */
  private final Map<ColumnCell, String> inputs = new LinkedHashMap<>();

  // One of these is null.
  private List<Field> fields;
  private Late late;

  /** {@code everyRow} is false if a later method may leave rows out. */
  Routes(RowMethod method, Selection wanted, boolean everyRow) {
    this.everyRow = everyRow;
    this.method = method;
    this.wanted = wanted;
    declared = method.filter() ? Map.of() : Columns.declaredBy(method.result());
    if (declared != null && wanted.declared() != null) {
      // The loader's fields may name the keys of a member that turns out to be a map.
      wanted.declared().forEach(field -> field.columns().forEach(this::declareKey));
    }
    keys = declared == null && isNamed() ? new WantedKeys(wanted.declared()) : null;
  }

  /** The columns after a method, or null if only its results tell. It checks the row's class. */
  static Schema schema(RowMethod method, Schema parent) {
    Routes routes = new Routes(method, new Selection(List.of()), true);
    routes.choose(parent.types(), parent.implied());
    if (routes.isOpen()) {
      return null;
    }
    Map<String, ColumnType> types = new LinkedHashMap<>(parent.types());
    types.putAll(routes.declared);
    Set<String> onRequest = new HashSet<>(parent.onRequest());
    onRequest.removeAll(routes.declared.keySet());
    return new Schema(types, onRequest);
  }

  /** What to ask the parent for. */
  Selection selection() {
    return new Selection(wanted.declared(), Set.of(), this);
  }

  /** Whether a column that the parent gives may turn out to be replaced. */
  boolean mayReplace() {
    return declared == null;
  }

  /** Whether only values tell some of the results' columns or types. */
  boolean isOpen() {
    return declared == null || declared.values().stream().anyMatch(ColumnType::isUntyped);
  }

  @Override
  public Selection choose(Map<String, ColumnType> offered, List<String> implied) {
    if (offered.equals(columns)) {
      return ofParent;
    } else if (keys != null) {
      keys.require(offered.keySet());
    }
    asked.clear();
    digits.clear();
    askForRow(offered);
    if (declared == null || (wanted.declared() == null && (wanted.chooser() == null || isOpen()))) {
      late = new Late(offered, implied);
      ofResults = method.filter() ? new Selection(List.of()) : Selection.ALL;
    } else {
      askForFields(offered, implied);
    }
    ofParent = new Selection(List.copyOf(asked.values()), Set.copyOf(digits), null);
    columns = offered;
    return ofParent;
  }

  /** Turns the row's cells to one of the parent's chunks. Returns the fields that they read. */
  List<Chunk.Input> bind(Chunk read, Map<String, Chunk.Input> given) {
    parentTypes.note(read);
    List<Chunk.Input> used = new ArrayList<>();
    try {
      for (Map.Entry<ColumnCell, String> input : inputs.entrySet()) {
        String column = input.getKey().target.column();
        Chunk.Input field = given.get(input.getValue());
        if (columns.get(column) == null) { // Only its values tell its type.
          input.getKey().expect(parentTypes.of(column, field.columns().get(0)));
        }
        used.add(field);
      }
    } catch (DataException bad) {
      throw new DataException(method.title() + ": " + bad.getMessage());
    }
    row.bind(leaf -> given.get(inputs.get(leaf)).columns().get(0));
    return used;
  }

  /** Adds the wanted fields to a chunk, from the parent's fields by name, and the results. */
  void assemble(Map<String, Chunk.Input> read, Chunk results, Chunk chunk) {
    Map<String, Chunk.Input> made = byName(results);
    resultTypes.note(results);
    if (late != null) {
      for (Field field : late.fields(made.keySet())) {
        chunk.inputs.add(late.input(field, read, made, chunk));
      }
      return;
    }
    for (Field field : fields) {
      if (made.containsKey(field.name())) {
        chunk.add(field, made.get(field.name()).columns());
      } else if (read.containsKey(field.name())) {
        // The parent may have given its field the dtype that the columns have in all files.
        chunk.inputs.add(read.get(field.name()));
      } else {
        List<Column> own = new ArrayList<>();
        for (Field part : field.parts()) {
          own.addAll(made.getOrDefault(part.name(), read.get(part.name())).columns());
        }
        chunk.add(field, own);
      }
    }
  }

  static Map<String, Chunk.Input> byName(Chunk chunk) {
    Map<String, Chunk.Input> inputs = new LinkedHashMap<>();
    chunk.inputs.forEach(input -> inputs.put(input.field().name(), input));
    return inputs;
  }

  private void askForRow(Map<String, ColumnType> offered) {
    inputs.clear();
    try {
      row = Cells.of(method.row(), offered.keySet());
      for (ColumnCell leaf : row.leaves()) {
        String column = leaf.target.column();
        String name = "%s of %s, for %s".formatted(leaf.target.name(), method.title(), column);
        if (offered.get(column) != null) {
          leaf.expect(offered.get(column));
        }
        asked.put(name, reading(name, column, null, true));
        inputs.put(leaf, name);
        if (leaf instanceof DecimalCell) {
          digits.add(name);
        }
      }
    } catch (DataException bad) {
      throw new DataException(method.title() + ": " + bad.getMessage());
    }
  }

  private void askForFields(Map<String, ColumnType> offered, List<String> implied) {
    Map<String, ColumnType> all = new LinkedHashMap<>(offered);
    declared.forEach((name, type) -> all.put(name, type.isUntyped() ? null : type));
    Set<String> given = new LinkedHashSet<>(implied);
    given.addAll(declared.keySet());
    Selection chosen = isNamed() ? wanted : wanted.chooser().choose(all, List.copyOf(given));
    fields = chosen.among(all.keySet());
    digits.addAll(chosen.digits());
    List<Field> collected = new ArrayList<>();
    for (Field field : fields) {
      boolean mixed = field.columns().stream().map(declared::containsKey).distinct().count() > 1;
      for (Field own : mixed ? field.parts() : List.of(field)) {
        if (declared.containsKey(own.columns().get(0))) {
          collected.add(everyRow || !canWait(own) ? own : own.as(null));
        } else {
          asked.putIfAbsent(own.name(), own);
        }
      }
    }
    ofResults = new Selection(collected, chosen.digits(), null);
  }

  private void declareKey(String column) {
    for (String start : Members.startsOf(column)) {
      if (declared.containsKey(start) && declared.get(start).isUntyped()) {
        declared.putIfAbsent(column, declared.get(start));
      }
    }
  }

  /** Whether the loader's fields alone say what is wanted. */
  private boolean isNamed() {
    return wanted.declared() != null && wanted.chooser() == null;
  }

  /** Whether a field's cast can wait for a later filter, whose rows need not fit its dtype. */
  private boolean canWait(Field field) {
    return field.columns().stream()
        .map(declared::get)
        .noneMatch(type -> type.isUntyped() || isRounded(type.element()));
  }

  private static boolean isRounded(Element element) {
    return Scalar.DECIMAL.type.equals(element);
  }

  /** With a fill, a file that lacks the column gives nulls. No one applies it. */
  private static Field reading(String name, String column, DType dtype, boolean fills) {
    return Field.of(name, column, dtype, fills ? Double.NaN : null);
  }

  /** Chooses the fields beside each chunk's results, all of whose columns are collected. */
  private final class Late {
    /** The parent's columns that pass by unless the results turn out to have them. */
    private final Set<String> passing = new HashSet<>();

    /** Asks the parent for each column that a field or a later method may need. */
    Late(Map<String, ColumnType> offered, List<String> implied) {
      Set<String> needed = new LinkedHashSet<>(implied);
      for (Field field :
          wanted.declared() == null ? Selection.ALL.among(implied) : wanted.declared()) {
        field.columns().forEach(column -> ask(asStored(field, column, offered), offered));
        needed.addAll(field.columns());
      }
      for (String column : wanted.chooser() == null ? Set.<String>of() : needed) {
        ColumnType type = offered.get(column);
        if (type == null
            ? implied.stream().noneMatch(inner -> inner.startsWith(column + "."))
            : type.element().kind() != Element.Kind.REFUSED) {
          ask(asStored(column, null, true), offered);
        }
      }
    }

    private void ask(Field reading, Map<String, ColumnType> offered) {
      String column = reading.columns().get(0);
      if (offered.containsKey(column) && (declared == null || !declared.containsKey(column))) {
        passing.add(column);
        asked.putIfAbsent(reading.name(), reading);
      }
    }

    List<Field> fields(Set<String> made) {
      Map<String, ColumnType> all = new LinkedHashMap<>(columns);
      // For the loader's own fields, an error lists all the columns that they could name.
      all.keySet().removeIf(own -> !isNamed() && !made.contains(own) && !passing.contains(own));
      made.forEach(column -> all.put(column, null));
      Selection.Chooser next = wanted.chooser();
      return (next == null ? wanted : next.choose(all, List.copyOf(all.keySet())))
          .among(all.keySet());
    }

    /** The results' fields are named as their columns. */
    Chunk.Input input(
        Field field, Map<String, Chunk.Input> read, Map<String, Chunk.Input> made, Chunk chunk) {
      List<Column> own = new ArrayList<>();
      Chunk.Input one = null;
      for (String column : field.columns()) {
        one = made.get(column);
        try {
          if (one != null && field.isWhole() && isRounded(resultTypes.noted(column))) {
            throw new DataException(
                "a BigDecimal that a Map has passed on as a float64",
                "Return a record, put a long in the Map, or give the Field a float dtype.");
          }
          ColumnType type =
              one == null ? columns.get(column) : resultTypes.of(column, one.columns().get(0));
          if (field.ids() != null && type != null) {
            field.ids().check(type.element());
          }
        } catch (DataException bad) {
          throw bad.in(field.title(own.size()), chunk.rowName(0));
        }
        if (one == null) {
          String name = asStored(field, column, columns).name();
          one = read.getOrDefault(name, read.get(asStored(column, null, true).name()));
        }
        own.add(one.columns().get(0));
      }
      boolean inherits = field.dtype() == null && own.size() == 1;
      return new Chunk.Input(inherits ? field.as(one.field().dtype()) : field, own, one.rowless());
    }

    /**
     * Reads a column that the results may replace, and so with only as much of its field as no
     * later cast could make up for.
     */
    private static Field asStored(Field field, String column, Map<String, ColumnType> types) {
      Element element = types.get(column) == null ? null : types.get(column).element();
      boolean lossy =
          element == null
              || element.isDecimal()
              || element.kind() == Element.Kind.MIXED
              || isRounded(element);
      return asStored(column, lossy ? field.dtype() : null, field.fill() != null);
    }

    /** Its name tells it from every other reading, whatever the fields are called. */
    private static Field asStored(String column, DType dtype, boolean fills) {
      String as = dtype == null ? "" : " as " + Casts.name(dtype);
      return reading(column + as + (fills ? " or null" : ""), column, dtype, fills);
    }
  }
}
