package org.pybridge.internal.adapters.jdbc;

import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.pybridge.DType;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Reading;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.memory.Allocator;
import org.pybridge.internal.memory.Block;
import org.pybridge.internal.memory.Budget;

/**
 * Runs the query for one partition after another, on one connection, and reads the rows into
 * columns. One thread reads and closes it; any may stop, cancel or abort it.
 *
 * <p>That thread may outlast the loader, so the columns' memory is its own, and no batch takes it.
 * It counts toward the loader's limit, but nothing could end a wait for room there. So it is taken
 * at once, and the batches wait instead.
 */
final class Results {
  private final Query query;

  /** The first result resolves it. */
  private Selection selection;

  private final Workspace space;

  /** A chunk ends once its columns have more than this, which leaves room for batches. */
  private final long mostBytes;

  private volatile Session session;
  private volatile boolean stopped;

  /** Null between partitions. */
  private volatile PreparedStatement statement;

  private ResultSet rows;
  private List<Object> partition;

  /** The number in the partition of the next row. */
  private long row;

  /** The columns that are read, by label and from left to right, as some drivers demand. */
  private final Map<String, Heading> headings = new LinkedHashMap<>();

  private final Map<Field, List<ResultColumn>> fields = new LinkedHashMap<>();
  private ResultColumn[] columns = {};

  Results(Query query, Scan scan) {
    this.query = query;
    selection = scan.selection();
    mostBytes = scan.space().share() / 8;
    Budget budget = scan.space().budget();
    space = new Workspace(budget, 1);
    space.beginBatch(
        bytes -> {
          Block block = Allocator.UNLIMITED.allocate(bytes);
          budget.overdraw(block.bytes());
          block.chargedTo(budget);
          return block;
        });
  }

  /** Returns up to {@code most} rows, valid until the next call, or null at a partition's end. */
  Chunk read(int split, int most) throws SQLException {
    boolean large = space.bytes() > mostBytes;
    Arrays.stream(columns).forEach(column -> column.clear(large));
    if (statement == null) {
      partition = query.partitions.get(split);
      row = 0;
      start();
    }
    long first = row;
    while (row - first < most && !stopped && statement != null) {
      if (row > first && space.bytes() > mostBytes) {
        break;
      } else if (session.next(rows)) {
        readRow();
      } else {
        Statement finished = statement;
        statement = null;
        finished.close();
      }
    }
    space.endBatch();
    if (row == first) {
      return null;
    }
    List<Object> values = partition;
    Chunk chunk = new Chunk(number -> place(values, first + number));
    for (Map.Entry<Field, List<ResultColumn>> field : fields.entrySet()) {
      List<Column> views = new ArrayList<>();
      for (ResultColumn column : field.getValue()) {
        views.add(column.view());
        String remedy = "CAST it to one type in every partition.";
        chunk.noteType(column.heading.label(), column.type.element(), remedy);
      }
      chunk.add(field.getKey(), views);
    }
    return chunk;
  }

  /** If so, the next read starts one. */
  boolean isBetweenPartitions() {
    return statement == null;
  }

  /** Ends a read at its next row. */
  void stop() {
    stopped = true;
  }

  /** Never runs beside {@link #close}, which may free native memory that a cancel uses. */
  synchronized void cancel() throws SQLException, ReflectiveOperationException {
    Statement running = statement;
    if (running != null && !session.connection.isClosed()) {
      session.cancel(running);
    }
  }

  void abort() throws SQLException {
    if (session != null) {
      session.connection.abort(Runnable::run);
    }
  }

  /** Returns null, so as to be a {@code Callable}. */
  synchronized Void close() throws SQLException {
    Arrays.stream(columns).forEach(column -> column.values.close());
    space.end();
    if (session != null) {
      session.close(statement);
    }
    return null;
  }

  private void start() throws SQLException {
    if (session == null) {
      session = query.database.connect();
      session.start();
    }
    if (stopped) {
      return;
    }
    statement = session.prepare(query, partition);
    rows = statement.executeQuery();
    if (session.dialect == Dialect.SQLITE) {
      indices(); // Its types show only in a row, but an unknown name fails even with none.
    } else {
      follow();
    }
  }

  /** The number of each column that is read, by its label. */
  private Map<String, Integer> indices() throws SQLException {
    ResultSetMetaData metadata = rows.getMetaData();
    List<String> labels = new ArrayList<>();
    List<Integer> places = new ArrayList<>();
    for (int index = 1; index <= metadata.getColumnCount(); index++) {
      for (String label : Heading.labels(metadata, index, session)) {
        labels.add(label);
        places.add(index);
      }
    }
    Set<String> named = new HashSet<>();
    selection = selection.resolved(labels);
    selection.among(labels).forEach(field -> named.addAll(field.columns()));
    Map<String, Integer> indices = new LinkedHashMap<>();
    for (int i = 0; i < labels.size(); i++) {
      if (named.contains(labels.get(i)) && indices.put(labels.get(i), places.get(i)) != null) {
        throw new SQLDataException(
            "Duplicate column label \"%s\": each field needs a name of its own. Rename one with AS."
                .formatted(labels.get(i)));
      }
    }
    return indices;
  }

  /** The first partition fixes the columns, and the others must agree. */
  private void follow() throws SQLException {
    Map<String, Integer> indices = indices();
    List<Heading> found = new ArrayList<>();
    for (Map.Entry<String, Integer> one : indices.entrySet()) {
      found.add(
          session.dialect == Dialect.SQLITE
              ? SqliteColumn.heading(rows, one.getValue(), this)
              : Heading.of(one.getKey(), rows.getMetaData(), one.getValue(), session));
    }
    if (headings.isEmpty()) {
      found.forEach(heading -> headings.put(heading.label(), heading));
      Map<Reading, ResultColumn> made = new HashMap<>();
      for (Field field : selection.among(headings.keySet())) {
        List<Reading> readings = Reading.of(field, label -> elementFor(field, label));
        fields.put(
            field, readings.stream().map(one -> made.computeIfAbsent(one, this::column)).toList());
      }
      columns = made.values().toArray(ResultColumn[]::new);
    } else if (!forms(found).equals(forms(headings.values()))) {
      throw new SQLDataException(
          "One partition has the columns %s and another has %s. Name the columns in the query, and CAST them to one type."
              .formatted(headings.values(), found));
    }
    Arrays.stream(columns).forEach(column -> column.index = indices.get(column.heading.label()));
    Arrays.sort(columns, Comparator.comparingInt(column -> column.index));
  }

  /** What to read a column as for a field. Throws if that has ids, and its type can have none. */
  private Element elementFor(Field field, String label) {
    Heading heading = headings.get(label);
    if (field.ids() == null) {
      boolean digits = selection.wantsDigits(field) && heading.element().isDecimal();
      return digits ? Element.TEXT : heading.element();
    } else if (session.dialect == Dialect.SQLITE && SqliteColumn.mayBeWhole(heading)) {
      return Element.of(DType.INT64);
    } else if (heading.type() != null) {
      field.checkIds(field.columns().indexOf(label), heading.element(), "the result");
    }
    return heading.element();
  }

  private static List<?> forms(Collection<Heading> headings) {
    return headings.stream().map(Heading::form).toList();
  }

  private ResultColumn column(Reading reading) {
    Heading heading = headings.get(reading.column());
    if (session.dialect == Dialect.SQLITE) {
      return new SqliteColumn(heading, reading, session, space);
    }
    return heading.dimensions() > 0
        ? new ArrayColumn(heading, reading, session, space)
        : new ResultColumn(heading, reading, session, space);
  }

  private void readRow() throws SQLException {
    if (columns.length == 0) {
      follow();
    }
    for (ResultColumn column : columns) {
      try {
        column.append(rows);
      } catch (DataException e) {
        throw e.in(column.reading.title(), place(partition, row));
      } catch (SQLException | RuntimeException | AbstractMethodError e) {
        throw new SQLDataException(
            "The driver cannot read the column %s in %s. CAST it to another type, or use a newer driver. The driver says: %s"
                .formatted(
                    column.heading,
                    place(partition, row),
                    e instanceof SQLException ? e.getMessage() : e),
            e);
      }
    }
    row++;
  }

  /**
   * A column's first value that is not null, if it has one. Looks ahead with a second statement, in
   * this partition and then in the others.
   */
  Object firstValue(int column) throws SQLException {
    List<List<Object>> all = new ArrayList<>(query.partitions);
    Collections.rotate(all, -all.indexOf(partition));
    for (List<Object> values : all) {
      try (PreparedStatement again = session.prepare(query, values);
          ResultSet ahead = again.executeQuery()) {
        while (!stopped && ahead.next()) {
          Object value = ahead.getObject(column);
          if (value != null) {
            return value;
          }
        }
      }
    }
    return null;
  }

  private String place(List<Object> values, long number) {
    String result = values.isEmpty() ? "the result" : "the partition " + values;
    return query.database.masking.mask("row " + number + " of " + result);
  }
}
