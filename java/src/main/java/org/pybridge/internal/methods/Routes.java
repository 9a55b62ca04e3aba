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
 */
final class Routes implements Selection.Chooser {
  private final RowMethod method;
  private final Selection wanted;
  private final boolean everyRow;

  /** The columns of the results, or null if only their values tell. */
  private final Map<String, ColumnType> declared;

  // The parent's columns, and all that follows from them.
  private Map<String, ColumnType> columns;
  private Selection ofParent;
  private Selection ofResults;
  private WantedKeys keys;
  private RecordCell row;
  private final Map<ColumnCell, String> inputs = new LinkedHashMap<>();

  /** The parent's columns that pass by unless the results turn out to have them. */
  private Set<String> passing;

  /** Null if the fields can be known only beside each chunk's results. */
  private List<Field> fields;

  /** {@code everyRow} is false if a later method may leave rows out. */
  Routes(RowMethod method, Selection wanted, boolean everyRow) {
    this.everyRow = everyRow;
    this.method = method;
    this.wanted = wanted;
    declared =
        method.filter()
            ? Map.of()
            : withKeys(Columns.declaredBy(method.result()), wanted.declared());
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

  /** What to collect of the results. */
  Selection ofResults() {
    return ofResults;
  }

  /** Null unless the results may be maps, and the loader's fields alone choose among their keys. */
  WantedKeys keys() {
    boolean named = wanted.declared() != null && wanted.chooser() == null;
    keys = declared == null && named ? new WantedKeys(wanted.declared(), columns.keySet()) : null;
    return keys;
  }

  RecordCell row() {
    return row;
  }

  /** The name of the field that the parent gives for each of the row's leaves. */
  Map<ColumnCell, String> inputs() {
    return inputs;
  }

  /** A column's type, or null if only its values tell. */
  ColumnType typeOf(String column) {
    return columns.get(column);
  }

  @Override
  public Selection choose(Map<String, ColumnType> offered, List<String> implied) {
    if (!offered.equals(columns)) {
      if (keys != null) {
        keys.checkNotStored(offered.keySet());
      }
      Map<String, Field> asked = new LinkedHashMap<>();
      Set<String> digits = new HashSet<>();
      askForRow(offered, asked, digits);
      askForFields(offered, implied, asked, digits);
      ofParent = new Selection(List.copyOf(asked.values()), digits, null);
      columns = offered;
    }
    return ofParent;
  }

  /**
   * Adds the wanted fields to a chunk.
   *
   * @param read the parent's fields, and {@code made} those of the results, by name
   * @param types those of the results
   */
  void assemble(
      Map<String, Chunk.Input> read, Map<String, Chunk.Input> made, SeenTypes types, Chunk chunk) {
    if (fields == null) {
      for (Field field : lateFields(made.keySet())) {
        chunk.inputs.add(late(field, read, made, types, chunk));
      }
      return;
    }
    for (Field field : fields) {
      // The parent may have given its field the dtype that the columns have in all files.
      if (!made.containsKey(field.name()) && read.containsKey(field.name())) {
        chunk.inputs.add(read.get(field.name()));
      } else if (made.containsKey(field.name())) {
        chunk.add(field, made.get(field.name()).columns());
      } else {
        List<Column> own = new ArrayList<>();
        for (int i = 0; i < field.columns().size(); i++) {
          String part = part(field, i).name();
          own.add(made.getOrDefault(part, read.get(part)).columns().get(0));
        }
        chunk.add(field, own);
      }
    }
  }

  /** Whether a column that the parent gives may turn out to be replaced. */
  boolean mayReplace() {
    return declared == null;
  }

  /** A field that was chosen once the results were known, which are then named as their columns. */
  private Chunk.Input late(
      Field field,
      Map<String, Chunk.Input> read,
      Map<String, Chunk.Input> made,
      SeenTypes types,
      Chunk chunk) {
    List<Column> own = new ArrayList<>();
    Chunk.Input one = null;
    for (String column : field.columns()) {
      one = made.get(column);
      try {
        if (one != null && field.isWhole() && isRounded(types.noted(column))) {
          throw new DataException(
              "a BigDecimal that a Map has passed on as a float64",
              "Return a record, put a long in the Map, or give the Field a float dtype.");
        }
        ColumnType type =
            one == null ? columns.get(column) : types.of(column, one.columns().get(0));
        if (field.ids() != null && type != null) {
          field.ids().check(type.element());
        }
      } catch (DataException bad) {
        throw bad.in(field.title(own.size()), chunk.rowName(0));
      }
      if (one == null) {
        String name = asStored(field, column, columns.get(column)).name();
        one = read.getOrDefault(name, read.get(asStored(column, null, true).name()));
      }
      own.add(one.columns().get(0));
    }
    boolean inherits = field.dtype() == null && own.size() == 1;
    return new Chunk.Input(inherits ? field.as(one.field().dtype()) : field, own, one.rowless());
  }

  private void askForRow(
      Map<String, ColumnType> offered, Map<String, Field> asked, Set<String> digits) {
    inputs.clear();
    try {
      row = Cells.of(method.row(), offered.keySet());
      for (ColumnCell leaf : row.leaves()) {
        String column = leaf.target.column();
        String name = "%s of %s, for %s".formatted(leaf.target.name(), method.title(), column);
        if (offered.get(column) != null) {
          leaf.expect(offered.get(column));
        }
        // With a fill, a file that lacks the column gives nulls. No one applies it.
        asked.put(
            name, new Field(name, List.of(column), false, null, Double.NaN, null, null, false));
        inputs.put(leaf, name);
        if (leaf.wantsDigits()) {
          digits.add(name);
        }
      }
    } catch (DataException bad) {
      throw new DataException(method.title() + ": " + bad.getMessage());
    }
  }

  private void askForFields(
      Map<String, ColumnType> offered,
      List<String> implied,
      Map<String, Field> asked,
      Set<String> digits) {
    boolean named = wanted.declared() != null && wanted.chooser() == null;
    if (declared == null || (wanted.declared() == null && (wanted.chooser() == null || isOpen()))) {
      // All the results' columns are collected, and all of the parent's that might be needed.
      fields = null;
      ofResults = method.filter() ? new Selection(List.of()) : Selection.ALL;
      askForAny(offered, implied, asked);
      return;
    }
    Map<String, ColumnType> all = new LinkedHashMap<>(offered);
    declared.forEach((name, type) -> all.put(name, type.isUntyped() ? null : type));
    Set<String> given = new LinkedHashSet<>(implied);
    given.addAll(declared.keySet());
    Selection chosen = named ? wanted : wanted.chooser().choose(all, List.copyOf(given));
    fields = chosen.among(all.keySet());
    digits.addAll(chosen.digits());
    List<Field> collected = new ArrayList<>();
    for (Field field : fields) {
      long made = field.columns().stream().filter(declared::containsKey).count();
      boolean mixed = made > 0 && made < field.columns().size();
      for (int i = 0; i < (mixed ? field.columns().size() : 1); i++) {
        Field own = mixed ? part(field, i) : field;
        if (declared.containsKey(own.columns().get(0))) {
          collected.add(everyRow || !canWait(own) ? own : own.as(null));
        } else {
          asked.putIfAbsent(own.name(), own);
        }
      }
    }
    ofResults = new Selection(collected, chosen.digits(), null);
  }

  /** Asks for each column that a field or a later method may need, if the results lack it. */
  private void askForAny(
      Map<String, ColumnType> offered, List<String> implied, Map<String, Field> asked) {
    List<Field> readings = new ArrayList<>();
    Set<String> available = new LinkedHashSet<>(offered.keySet());
    for (Field field :
        wanted.declared() == null ? Selection.ALL.among(implied) : wanted.declared()) {
      for (String column : field.columns()) {
        readings.add(asStored(field, column, offered.get(column)));
      }
    }
    if (wanted.chooser() != null) {
      Set<String> needed = new LinkedHashSet<>(implied);
      readings.forEach(reading -> needed.addAll(reading.columns()));
      for (String column : needed) {
        ColumnType type = offered.get(column);
        if (type == null
            ? implied.stream().noneMatch(inner -> inner.startsWith(column + "."))
            : type.element().kind() != Element.Kind.REFUSED) {
          readings.add(asStored(column, null, true));
        }
      }
    }
    if (wanted.declared() == null || wanted.chooser() != null) {
      Set<String> read = new HashSet<>();
      readings.forEach(reading -> read.addAll(reading.columns()));
      available.retainAll(read);
    }
    if (declared != null) {
      available.removeAll(declared.keySet());
    }
    passing = available;
    readings.stream()
        .filter(reading -> available.contains(reading.columns().get(0)))
        .forEach(reading -> asked.putIfAbsent(reading.name(), reading));
  }

  private List<Field> lateFields(Set<String> made) {
    Map<String, ColumnType> all = new LinkedHashMap<>();
    for (String column : columns.keySet()) {
      if (made.contains(column) || passing.contains(column)) {
        all.put(column, columns.get(column));
      }
    }
    made.forEach(column -> all.put(column, null));
    Selection.Chooser next = wanted.chooser();
    return (next == null ? wanted : next.choose(all, List.copyOf(all.keySet())))
        .among(all.keySet());
  }

  /** Adds the columns that the loader's fields name within a member that may be a map. */
  private static Map<String, ColumnType> withKeys(
      Map<String, ColumnType> members, List<Field> named) {
    if (members == null || named == null) {
      return members;
    }
    Map<String, ColumnType> all = new LinkedHashMap<>(members);
    members.forEach(
        (member, type) ->
            named.stream()
                .flatMap(field -> field.columns().stream())
                .filter(column -> type.isUntyped() && column.startsWith(member + "."))
                .forEach(column -> all.putIfAbsent(column, type)));
    return all;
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

  boolean isOpen() {
    return declared == null || declared.values().stream().anyMatch(ColumnType::isUntyped);
  }

  /**
   * Reads a column that the results may replace, and so with only as much of its field as no later
   * cast could make up for.
   */
  private static Field asStored(Field field, String column, ColumnType type) {
    Element element = type == null ? null : type.element();
    boolean lossy =
        element == null
            || element.isDecimal()
            || element.kind() == Element.Kind.MIXED
            || isRounded(element);
    return asStored(column, lossy ? field.dtype() : null, field.fill() != null);
  }

  /** Its name tells it from every other reading, whatever the fields are called. */
  private static Field asStored(String column, DType dtype, boolean fills) {
    String name =
        column + (dtype == null ? "" : " as " + Casts.name(dtype)) + (fills ? " or null" : "");
    return new Field(
        name, List.of(column), false, dtype, fills ? Double.NaN : null, null, null, false);
  }

  /** The field that reads one column of a stack as the stack would. */
  private static Field part(Field field, int index) {
    if (field.columns().size() == 1) {
      return field;
    }
    Field.Ids ids = field.ids();
    return new Field(
        field.name() + "[" + index + "]",
        List.of(field.columns().get(index)),
        true,
        field.dtype(),
        field.fill(),
        field.shape(),
        field.pad(),
        field.cut(),
        ids == null
            ? null
            : new Field.Ids(List.of(ids.hash().get(index)), ids.vocab(), ids.dtype()));
  }
}
