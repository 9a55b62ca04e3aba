package org.pybridge.internal.column;

import static java.util.stream.Collectors.joining;

import java.io.Serializable;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The fields that a reader is asked for.
 *
 * @param declared null for every column as it comes
 * @param digits the names of the fields that {@linkplain #wantsDigits want digits}
 * @param chooser null unless the fields depend on the columns that there are. Then {@code declared}
 *     has only those of the loader
 */
public record Selection(List<Field> declared, Set<String> digits, Chooser chooser)
    implements Serializable {
  /** Chooses the fields of a reader whose rows go to a user's method. */
  public interface Chooser {
    /**
     * Returns a selection that has no chooser.
     *
     * @param columns with null for a type that only reading shows
     * @param implied those that a loader with no {@code fields} gives
     */
    Selection choose(Map<String, ColumnType> columns, List<String> implied);
  }

  public static final Selection ALL = new Selection(null);

  private static final int MOST_LISTED = 100;

  public Selection {
    declared = declared == null ? null : List.copyOf(declared);
  }

  public Selection(List<Field> declared) {
    this(declared, Set.of(), null);
  }

  /** Whether a field's decimals are wanted as text, which is exact, in place of numbers. */
  public boolean wantsDigits(Field field) {
    return digits.contains(field.name());
  }

  /** The selection for a source with these columns, whose types are not known yet. */
  public Selection resolved(Collection<String> columns) {
    if (chooser == null) {
      return this;
    }
    Map<String, ColumnType> untyped = new LinkedHashMap<>();
    columns.forEach(name -> untyped.put(name, null));
    return chooser.choose(untyped, List.copyOf(untyped.keySet()));
  }

  /** Returns the fields for a source with these columns, of which nested ones have dotted names. */
  public List<Field> among(Collection<String> columns) {
    if (chooser != null) {
      return resolved(columns).declared;
    } else if (declared == null) {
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
