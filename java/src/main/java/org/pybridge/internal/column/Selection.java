package org.pybridge.internal.column;

import static java.util.stream.Collectors.joining;

import java.io.Serializable;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The fields that a reader is asked for.
 *
 * @param declared null for every column as it comes
 */
public record Selection(List<Field> declared) implements Serializable {
  public static final Selection ALL = new Selection(null);

  private static final int MOST_LISTED = 100;

  public Selection {
    declared = declared == null ? null : List.copyOf(declared);
  }

  /** Returns the fields for a source with these columns, of which nested ones have dotted names. */
  public List<Field> among(Collection<String> columns) {
    if (declared == null) {
      return columns.stream().map(Field::of).toList();
    }
    Set<String> present = new HashSet<>(columns);
    for (Field field : declared) {
      for (String column : field.columns()) {
        if (!present.contains(column)) {
          throw new DataException(
              "The field \"%s\" needs the column \"%s\", and there is none. The columns are: %s. Name one of those in fields."
                  .formatted(field.name(), column, list(columns)));
        }
      }
    }
    return declared;
  }

  public static String list(Collection<String> names) {
    String first =
        names.stream().limit(MOST_LISTED).map(name -> '"' + name + '"').collect(joining(", "));
    int more = names.size() - MOST_LISTED;
    return names.isEmpty() ? "none" : more > 0 ? first + " and " + more + " more" : first;
  }
}
