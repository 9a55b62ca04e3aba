package org.pybridge.internal.schema;

import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.schema.TableSchema.Member;

/**
 * What a table's log says of its files. It overrules their own schemas, and their folders.
 *
 * @param lists for each column within a list or a map, the name of the outermost one
 * @param partitions each file's values, of which any may be null. A time is a count of its unit
 */
public record TableLog(
    FileSchema<?> schema, Map<String, String> lists, List<Map<String, String>> partitions) {
  private static final String REMEDY =
      "Leave it out of fields, or read the table with sources.frame(DeltaTable(path).scan()).";

  /** Returns the log's type, once it has checked that each file gives exactly that, or nulls. */
  ColumnType typeOf(String name, Collection<Member> files) {
    ColumnType type = schema.typeOf(name);
    if (type.element().kind() == Element.Kind.REFUSED) {
      throw new DataException(Choice.title(name) + " " + type.element().unit());
    }
    for (Member file : files) {
      if (file.isPartition(name)) {
        continue;
      }
      ColumnType own = file.schema().typeOf(name);
      if (own == null) {
        checkAbsent(name, file);
      } else if (own.element().kind() == Element.Kind.REFUSED) {
        throw TableSchema.refused(name, file);
      } else if (!holds(type, own)) {
        throw new DataException(
            "%s is %s in the table's log, and %s in %s. %s"
                .formatted(Choice.title(name), type, own, file.file(), REMEDY));
      }
    }
    return type;
  }

  /** Only the log says whether times have a zone, since some writers mark none in their files. */
  private static boolean holds(ColumnType type, ColumnType own) {
    ColumnType both = type.with(own.withElement(own.element().noted("")));
    return both != null
        && both.sizes().equals(type.sizes())
        && both.element().kind() == type.element().kind()
        && both.element().scale() == type.element().scale();
  }

  /** Throws unless a null for each row is all that the file has to say of a column. */
  private void checkAbsent(String name, Member file) {
    String wanted = name.toLowerCase(Locale.ROOT) + ".";
    for (String other : file.schema().columns.keySet()) {
      String own = other.toLowerCase(Locale.ROOT) + ".";
      if (!schema.columns.containsKey(other)
          && (own.startsWith(wanted) || wanted.startsWith(own))) {
        throw new DataException(
            "%s is stored as \"%s\" in %s, unlike in the table's log. %s"
                .formatted(Choice.title(name), other, file.file(), REMEDY));
      }
    }
    // Its rows would need a null for each item of the other members.
    if (file.schema().structs.contains(lists.get(name))) {
      throw new DataException(
          "%s was added to the items of \"%s\", which %s has without it. %s"
              .formatted(Choice.title(name), lists.get(name), file.file(), REMEDY));
    }
  }
}
