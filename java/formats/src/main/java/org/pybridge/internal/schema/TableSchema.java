package org.pybridge.internal.schema;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.pybridge.internal.Provenance;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Schema;

/**
 * The columns of all files together, matched by name. A fault in a column is an error only once
 * that column is chosen. Several threads may call it.
 */
public final class TableSchema {
  /**
   * One file.
   *
   * @param file names it in errors
   * @param partitions the values that its folders or the log give, of which any may be null
   * @param logged whether they are from a log
   * @param hasNulls whether its metadata shows a null in a flat column that it stores
   */
  public record Member(
      Object file,
      long rows,
      FileSchema<?> schema,
      Map<String, String> partitions,
      boolean logged,
      Predicate<String> hasNulls) {
    /**
     * Whether a column has a partition's value. A log overrules the file, and a folder does not.
     */
    public boolean isPartition(String name) {
      return partitions.containsKey(name) && (logged || schema.typeOf(name) == null);
    }
  }

  /** A column's type in a file, or null if the file lacks it. */
  private record Seen(ColumnType type, Member member) {}

  private record Request(Selection selection, List<String> columns, boolean everyRow) {}

  private static final Pattern PANDAS_INDEX = Pattern.compile("__index_level_\\d+__");

  private final List<Member> members;

  /** The first file with each schema and set of partitions. */
  private final Collection<Member> distinct;

  private final Partitions partitions;

  /** Null unless the files are those of a table's log. */
  private final TableLog log;

  /** Each column, and whether a source with no {@code fields} gives it. */
  private final Map<String, Boolean> names = new LinkedHashMap<>();

  private final Map<Request, Choice> choices = new ConcurrentHashMap<>();
  private final Map<Optional<List<String>>, Schema> schemas = new ConcurrentHashMap<>();

  public TableSchema(List<Member> files, Partitions partitions, TableLog log) {
    this.partitions = partitions;
    this.log = log;
    // A writer often has no types for a file with no rows, so such a file has no say.
    boolean allEmpty = files.stream().allMatch(file -> file.rows == 0);
    members = files.stream().filter(file -> allEmpty || file.rows > 0).toList();
    Map<Object, Member> first = new LinkedHashMap<>();
    members.forEach(one -> first.putIfAbsent(List.of(one.schema, one.partitions.keySet()), one));
    distinct = first.values();
    if (log != null) {
      log.schema().columns.forEach((name, entry) -> names.put(name, entry.implied()));
      return;
    }
    Set<String> structs = new HashSet<>();
    distinct.forEach(one -> structs.addAll(one.schema.structs));
    for (Member one : distinct) {
      one.schema.columns.forEach(
          (name, entry) -> {
            boolean stray =
                (entry.type().isUntyped() && structs.contains(name))
                    || (PANDAS_INDEX.matcher(name).matches()
                        && distinct.stream().anyMatch(other -> other.schema.typeOf(name) == null));
            names.merge(name, entry.implied() && !stray, Boolean::logicalOr);
          });
    }
    distinct.forEach(one -> one.partitions.keySet().forEach(name -> names.put(name, true)));
    if (names.isEmpty()) {
      throw new DataException(files.get(0).file + " has no columns. Write some.");
    }
  }

  /** That of one file or stream, of which only the schema is known. */
  public static TableSchema of(Object file, FileSchema<?> schema) {
    Member only = new Member(file, 1, schema, Map.of(), false, column -> false);
    return new TableSchema(List.of(only), Partitions.NONE, null);
  }

  /** Throws unless a source's own list of columns is sound. Null is all. */
  public void checkColumns(List<String> columns) {
    if (columns == null) {
      return;
    } else if (columns.isEmpty() || Set.copyOf(columns).size() < columns.size()) {
      throw new DataException(
          "The columns are %s. Name at least one, and each only once."
              .formatted(Selection.list(columns)));
    }
    new Selection(columns.stream().map(Field::of).toList()).among(names.keySet());
  }

  /** The types of a source's own columns, or of all if that is null. */
  public Schema describe(List<String> columns) {
    return schemas.computeIfAbsent(Optional.ofNullable(columns), this::describe);
  }

  /** Checks a scan's fields against every file. {@code columns} are the source's own, or null. */
  public Choice choose(Scan scan, List<String> columns) {
    Choice choice =
        choices.computeIfAbsent(
            new Request(scan.selection(), columns, scan.everyRow()), this::choose);
    if (choice.revised) {
      Provenance.noteRevised();
    }
    return choice;
  }

  private Schema describe(Optional<List<String>> columns) {
    Map<String, ColumnType> types = new LinkedHashMap<>();
    Set<String> onRequest = new HashSet<>();
    for (String name : columns.isPresent() ? columns.get() : names.keySet()) {
      types.put(name, typeOrFault(name));
      if (columns.isEmpty() && !names.get(name)) {
        onRequest.add(name);
      }
    }
    return new Schema(Collections.unmodifiableMap(types), Set.copyOf(onRequest));
  }

  private ColumnType typeOrFault(String name) {
    try {
      return merge(name, true, true);
    } catch (DataException bad) {
      String title = Choice.title(name) + " ";
      int at = bad.getMessage().indexOf(title);
      String why =
          at < 0
              ? "cannot be read. " + bad.getMessage()
              : bad.getMessage().substring(at + title.length());
      return ColumnType.of(Element.refused(why));
    }
  }

  private Choice choose(Request request) {
    Collection<String> offered = request.columns == null ? names.keySet() : request.columns;
    if (request.columns == null && request.selection.declared() == null) {
      offered = offered.stream().filter(names::get).toList();
    }
    Map<Field, List<ColumnType>> types = new LinkedHashMap<>();
    for (Field field : request.selection.among(offered)) {
      // Choice refuses ids of such numbers, which no dtype would mend.
      boolean casts = field.dtype() != null || field.ids() != null;
      types.put(
          field,
          field.columns().stream().map(name -> merge(name, casts, field.fill() != null)).toList());
    }
    Choice choice = new Choice(types, request.selection);
    if (request.everyRow) {
      checkNulls(choice);
    }
    return choice;
  }

  /**
   * @param casts whether the files may have numbers that no one type holds
   * @param fills whether some may lack the column
   */
  private ColumnType merge(String name, boolean casts, boolean fills) {
    if (log != null) {
      return log.typeOf(name, distinct);
    }
    Seen merged = null;
    Member lacking = null;
    for (Member member : distinct) {
      ColumnType own = typeIn(member, name);
      if (own == null) {
        lacking = lacking == null ? member : lacking;
        continue;
      } else if (own.element().kind() == Element.Kind.REFUSED) {
        throw refused(name, member);
      }
      ColumnType both = merged == null ? own : merged.type.with(own);
      if (both == null || (both.element().kind() == Element.Kind.MIXED && !casts)) {
        String remedy =
            both == null
                ? "Write them with one type"
                : "No type holds both exactly, so give the Field a dtype";
        throw new DataException(
            "The column \"%s\" is %s in %s, and %s in %s. %s, or leave the column out of fields."
                .formatted(name, own, member.file, merged.type, merged.member.file, remedy));
      }
      merged = merged != null && both.equals(merged.type) ? merged : new Seen(both, member);
    }
    for (Member member : distinct) {
      if (typeIn(member, name) == null) {
        checkNotRenamed(name, member, merged);
      } else if (member.isPartition(name)) {
        partitions.checkSpellings(name);
      }
    }
    if (lacking != null && !fills) {
      throw new DataException(
          "The column \"%s\" is in %s, and not in %s. Give its Field a fill for such files, which may be float('nan') with a float dtype, or leave it out of fields."
              .formatted(name, merged.member.file, lacking.file));
    }
    return merged.type;
  }

  private ColumnType typeIn(Member member, String name) {
    return member.isPartition(name) ? partitions.typeOf(name) : member.schema.typeOf(name);
  }

  /** A file that has the values under another name or type does not merely lack the column. */
  private static void checkNotRenamed(String name, Member member, Seen merged) {
    Set<String> own = new LinkedHashSet<>(member.schema.columns.keySet());
    own.addAll(member.partitions.keySet());
    FileSchema<?> having = merged.member.schema;
    for (String other : own) {
      if (other.equalsIgnoreCase(name) && having.typeOf(other) == null) {
        throw new DataException(
            "The column \"%s\" of %s is spelt \"%s\" in %s. Write them with one name, or leave it out of fields."
                .formatted(name, merged.member.file, other, member.file));
      } else if (name.startsWith(other + ".")
          && having.structs.contains(other)
          && having.typeOf(other) == null) {
        throw notStruct(other, merged.member, member);
      }
    }
    if (member.schema.structs.contains(name)
        && !having.structs.contains(name)
        && !merged.type.isUntyped()) {
      throw notStruct(name, member, merged.member);
    }
  }

  private void checkNulls(Choice choice) {
    List<String> found = new ArrayList<>();
    for (String name : choice.refusingNulls()) {
      for (Member member : members) {
        ColumnType own = member.schema.typeOf(name);
        if (member.rows > 0
            && (member.isPartition(name)
                ? member.partitions.get(name) == null
                : own == null || own.isUntyped() || member.hasNulls.test(name))) {
          found.add("\"%s\" (in %s)".formatted(name, member.file));
          break;
        }
      }
    }
    if (!found.isEmpty()) {
      boolean ids = choice.fields.keySet().stream().anyMatch(field -> field.ids() != null);
      throw new DataException(
          "There is a null in %s. Give each such Field a fill, %s."
              .formatted(
                  String.join(", ", found),
                  ids ? "which with hash or vocab is an id" : "or a float dtype to get NaN"));
    }
  }

  static DataException refused(String name, Member member) {
    String why = member.schema.typeOf(name).element().unit();
    return new DataException(member.file + ": " + Choice.title(name) + " " + why);
  }

  private static DataException notStruct(String name, Member struct, Member other) {
    return new DataException(
        "The column \"%s\" is a struct in %s, and %s in %s. Write them with one type, or leave the column out of fields."
            .formatted(name, struct.file, other.schema.typeOf(name), other.file));
  }
}
