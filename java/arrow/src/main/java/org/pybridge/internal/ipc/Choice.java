package org.pybridge.internal.ipc;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import org.pybridge.internal.arrow.Conversion;
import org.pybridge.internal.arrow.Flaw;
import org.pybridge.internal.arrow.Leaf;
import org.pybridge.internal.arrow.Runs;
import org.pybridge.internal.arrow.ValueType;
import org.pybridge.internal.rows.BadData;
import org.pybridge.internal.rows.Field;
import org.pybridge.internal.rows.Selection;

/**
 * The columns that some fields need, checked against every file. Each has one type in them all, and
 * is null in a file that lacks it.
 */
final class Choice {
  /** In the order of {@link #storedIn}. */
  final List<String> names = new ArrayList<>();

  private final List<Field> fields;
  private final Map<String, Integer> places = new HashMap<>();
  private final List<ValueType> types = new ArrayList<>();
  private final Map<FileColumns, List<Stored>> stored = new HashMap<>();

  /** Null {@code columns} are all. */
  Choice(Catalog catalog, List<String> columns, Selection selection) throws IOException {
    fields = selection.among(offered(catalog, columns));
    for (Field field : fields) {
      for (String name : field.columns()) {
        if (places.putIfAbsent(name, names.size()) == null) {
          names.add(name);
          types.add(add(name, catalog));
        }
      }
    }
  }

  /** The columns that fields may name. */
  static Set<String> offered(Catalog catalog, List<String> columns) {
    Set<String> present = new LinkedHashSet<>();
    catalog.schemas.forEach(schema -> present.addAll(schema.names()));
    if (present.isEmpty()) {
      throw new BadData(catalog.files.get(0).stamp().path() + " has no columns. Write some.");
    } else if (columns == null) {
      return present;
    } else if (columns.isEmpty() || Set.copyOf(columns).size() < columns.size()) {
      throw new BadData("The columns are " + columns + ". Name at least one, and each only once.");
    }
    for (String name : columns) {
      if (!present.contains(name)) {
        throw new BadData(
            "%s: There is no column \"%s\". Choose among %s."
                .formatted(catalog.files.get(0).stamp().path(), name, Selection.list(present)));
      }
    }
    return new LinkedHashSet<>(columns);
  }

  /** Where each column is in a file that has rows, or null if the file lacks it. */
  List<Stored> storedIn(Catalog.Entry file) {
    return stored.get(file.columns());
  }

  boolean hasDecimals(String column) {
    return types.get(places.get(column)).hasDecimals();
  }

  /** Adds the fields to a chunk. The function gives the rows of the column with some place. */
  void convert(Conversion conversion, IntFunction<Runs> rows) {
    conversion.addAll(
        fields, name -> types.get(places.get(name)), name -> rows.apply(places.get(name)));
  }

  private ValueType add(String name, Catalog catalog) throws IOException {
    ValueType type = null;
    FileColumns typed = null;
    BadData untyped = null;
    for (FileColumns schema : catalog.schemas) {
      Leaf leaf = schema.find(name);
      if (leaf != null && leaf.isUntyped()) {
        untyped = refusal(leaf.unsupported(), name, schema);
        leaf = null;
      }
      ValueType own = leaf == null ? null : typeOf(leaf, schema);
      if (type == null) {
        type = own;
        typed = schema;
      } else if (own != null && !own.equals(type)) {
        throw new BadData(
            "The column \"%s\" is %s in %s, and %s in %s. Write it with one type, or leave it out of fields."
                .formatted(name, type, typed.path, own, schema.path));
      }
      stored
          .computeIfAbsent(schema, key -> new ArrayList<>())
          .add(leaf == null ? null : schema.schema.stored(leaf));
    }
    if (type == null) {
      throw untyped;
    }
    for (FileColumns schema : catalog.schemas) {
      checkStructs(name, typed, schema);
      checkStructs(name, schema, typed);
    }
    return type;
  }

  /** Else "user" in one file and "user.age" in another would each pass for a missing column. */
  private static void checkStructs(String column, FileColumns one, FileColumns other) {
    String name = one.structThatIsValuesIn(other, column);
    if (name != null) {
      throw new BadData(
          "The column \"%s\" is a struct in %s, and has another type in %s. Write it with one type, or leave it out of fields."
              .formatted(name, one.path, other.path));
    }
  }

  private static ValueType typeOf(Leaf leaf, FileColumns schema) {
    try {
      return leaf.type();
    } catch (Flaw flaw) {
      throw refusal(flaw, leaf.name(), schema);
    }
  }

  private static BadData refusal(Flaw flaw, String name, FileColumns schema) {
    return new BadData(schema.path + ": " + flaw.about(name, "each row"));
  }
}
