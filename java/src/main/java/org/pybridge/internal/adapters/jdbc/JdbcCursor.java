package org.pybridge.internal.adapters.jdbc;

import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.pybridge.Batch;
import org.pybridge.DType;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Reading;

/**
 * Reads one shard's partitions in sequence, on one connection. A <em>run</em> is the query's
 * execution for one partition. One thread reads and closes it; any may stop, cancel or abort it.
 */
final class JdbcCursor {
  private final JdbcDatabase database;
  private final String query;
  private final int batchRows;
  private final List<List<Object>> runs;

  private volatile JdbcSession session;
  private volatile boolean stopped;

  /** Null between runs. */
  private volatile Statement statement;

  /** Null between runs. */
  private ResultSet rows;

  /** The run under way, or else the next one. */
  private int run;

  private long row;
  private JdbcColumn[] columns = {};

  /** Null unless the stage reads the rows. */
  private Selection selection;

  /** Among the rows last read, the first of each run, and where in the query's results it is. */
  private NavigableMap<Long, Place> starts;

  private record Place(List<Object> partition, long row) {
    @Override
    public String toString() {
      return "row %d of %s"
          .formatted(row, partition.isEmpty() ? "the result" : "the partition " + partition);
    }
  }

  JdbcCursor(JdbcDatabase database, String query, int batchRows, List<List<Object>> runs) {
    this.database = database;
    this.query = query;
    this.batchRows = batchRows;
    this.runs = runs;
  }

  /** Reads only these columns, and keeps their nulls for the stage. It precedes the first read. */
  void select(Selection chosen) {
    selection = chosen;
  }

  /**
   * Reads the next batch's rows onto the heap, and returns their number: 0 at the end.
   *
   * @param wanted a limit below the source's own, or 0
   */
  int read(int wanted) throws SQLException {
    int most = wanted > 0 ? Math.min(wanted, batchRows) : batchRows;
    starts = new TreeMap<>();
    for (JdbcColumn column : columns) {
      column.clear();
    }
    int count = 0;
    while (count < most && !stopped && run < runs.size()) {
      if (rows == null) {
        start();
      } else if (nextRow()) {
        if (count == 0 || row == 0) {
          starts.put((long) count, new Place(runs.get(run), row));
        }
        readRow();
        count++;
      } else {
        finish();
      }
    }
    return count;
  }

  /** Adds what {@link #read} read. It calls no driver. */
  void copyTo(Batch batch) {
    for (JdbcColumn column : columns) {
      column.copyTo(batch);
    }
  }

  /** As {@link #copyTo}, for the stage. The chunk is valid until the next read. */
  @SuppressWarnings("try")
  Chunk toChunk(Workspace space) throws Exception {
    NavigableMap<Long, Place> places = starts;
    Chunk chunk = new Chunk(number -> nameOf(number, places));
    try {
      Map<Reading, Column> made = new HashMap<>();
      Map<String, DType> decimals = new LinkedHashMap<>();
      for (JdbcColumn column : columns) {
        made.put(column.reading, column.toColumn(chunk, space));
        decimals.put(column.label, column.decimals);
        if (column.unit() != null) {
          chunk.noteUnit(column.label, column.unit(), "CAST it to one type in every partition.");
        }
      }
      for (Field field : selection.among(decimals.keySet())) {
        chunk.add(field, Reading.of(field, decimals::get).stream().map(made::get).toList());
      }
      return chunk;
    } catch (RuntimeException | Error e) {
      try (chunk) {
        throw e;
      }
    }
  }

  /** Ends a read at its next row. */
  void stop() {
    stopped = true;
  }

  /**
   * Never runs at the same time as {@link #close}, which may free native memory that a cancel uses.
   */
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

  synchronized void close() throws SQLException {
    if (session != null) {
      session.close(statement);
    }
  }

  private boolean nextRow() throws SQLException {
    try {
      return rows.next();
    } catch (SQLException e) {
      throw session.fetchFailure(e);
    }
  }

  private void readRow() throws SQLException {
    if (columns.length == 0) {
      columns = JdbcColumn.distinct(JdbcSqliteColumn.allOf(rows, this::firstValue, selection));
    }
    for (JdbcColumn column : columns) {
      try {
        column.append(rows);
      } catch (JdbcType.Unfit e) {
        throw new SQLDataException("The column " + column + " " + e.getMessage() + place());
      } catch (DataException misfit) {
        throw misfit.in(
            column.reading.title(),
            database.secrets.mask(new Place(runs.get(run), row).toString()));
      } catch (SQLException | RuntimeException | AbstractMethodError e) {
        throw new SQLDataException(
            "The driver cannot read the column %s.%s CAST it to another type, or use a newer driver. The driver says: %s"
                .formatted(column, place(), e instanceof SQLException ? e.getMessage() : e),
            e);
      }
    }
    row++;
  }

  private String place() {
    return " This is %s, counting from 0.".formatted(new Place(runs.get(run), row));
  }

  private String nameOf(long number, NavigableMap<Long, Place> places) {
    Map.Entry<Long, Place> start = places.floorEntry(number);
    long within = start.getValue().row() + number - start.getKey();
    return database.secrets.mask(new Place(start.getValue().partition(), within).toString());
  }

  private void start() throws SQLException {
    if (session == null) {
      session = database.connect();
      session.start();
    }
    if (stopped) {
      return;
    }
    PreparedStatement prepared = session.prepare(query, runs.get(run), batchRows);
    statement = prepared;
    rows = prepared.executeQuery();
    row = 0;
    if (database.dialect == JdbcDialect.SQLITE) {
      JdbcColumn.indices(rows.getMetaData(), selection); // An unknown name fails even with no rows.
      return; // Its types show only in a row.
    }
    JdbcColumn[] found = JdbcColumn.allOf(rows.getMetaData(), session, selection);
    if (columns.length == 0) {
      columns = found;
    } else if (!Arrays.equals(columns, found, JdbcColumn.BY_FIELD)) {
      throw new SQLDataException(
          "One partition has the columns %s and another has %s. Name the columns in the query, and CAST them to one type."
              .formatted(Arrays.toString(columns), Arrays.toString(found)));
    }
    for (int i = 0; i < columns.length; i++) {
      columns[i].index = found[i].index;
    }
  }

  private void finish() throws SQLException {
    Statement finished = statement;
    statement = null;
    rows = null;
    run++;
    finished.close();
    session.checkComplete();
  }

  /** Looks ahead, with a second statement, for a column's first value that is not null. */
  private Object firstValue(int column) throws SQLException {
    for (List<Object> values : runs.subList(run, runs.size())) {
      try (PreparedStatement again = session.prepare(query, values, batchRows);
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
}
