package org.pybridge;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;

/**
 * One shard's runs of the query, end to end, on one connection. One thread reads and closes it; any
 * may stop, cancel or abort it.
 */
final class JdbcCursor {
  private static final int FEWEST_FETCHED = 256;
  private static final int MOST_FETCHED = 16_384;

  private final JdbcDatabase database;
  private final String query;
  private final int batchRows;
  private final Iterator<List<Object>> runs;

  private volatile Connection connection;
  private volatile Statement statement;
  private volatile boolean stopped;

  /** Null between runs. */
  private ResultSet rows;

  private JdbcColumn[] columns = {};

  JdbcCursor(JdbcDatabase database, String query, int batchRows, List<List<Object>> runs) {
    this.database = database;
    this.query = query;
    this.batchRows = batchRows;
    this.runs = runs.iterator();
  }

  /** Reads the next batch's rows onto the heap, and returns their number: 0 at the end. */
  int read() throws SQLException {
    for (JdbcColumn column : columns) {
      column.clear();
    }
    int count = 0;
    while (count < batchRows && !stopped && (rows != null || runs.hasNext())) {
      if (rows == null) {
        start(runs.next());
      } else if (nextRow()) {
        for (JdbcColumn column : columns) {
          column.read(rows);
        }
        count++;
      } else {
        rows = null;
        statement.close();
        database.dialect.checkComplete(connection);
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

  /** Ends a read at its next row. */
  void stop() {
    stopped = true;
  }

  /** Excludes {@link #close}, which may free native memory that a cancel uses. */
  synchronized void cancel() throws SQLException, ReflectiveOperationException {
    if (statement != null && !connection.isClosed()) {
      database.dialect.cancel(connection, statement);
    }
  }

  void abort() throws SQLException {
    if (connection != null) {
      connection.abort(Runnable::run);
    }
  }

  synchronized void close() throws SQLException {
    try (Connection open = connection) {
      if (open == null || open.isClosed()) {
        return;
      }
      if (statement != null) {
        statement.close();
      }
      // Some drivers commit on close, and some refuse to close inside a transaction.
      if (!open.getAutoCommit()) {
        open.rollback();
      }
    }
  }

  private boolean nextRow() throws SQLException {
    try {
      return rows.next();
    } catch (SQLException e) {
      throw database.dialect.fetchFailure(e);
    }
  }

  private void start(List<Object> values) throws SQLException {
    if (connection == null) {
      connection = database.connect();
      database.startStreaming(connection);
    }
    if (stopped) {
      return;
    }
    PreparedStatement prepared = connection.prepareStatement(query);
    statement = prepared;
    prepared.setFetchSize(Math.max(FEWEST_FETCHED, Math.min(batchRows, MOST_FETCHED)));
    for (int i = 0; i < values.size(); i++) {
      bind(prepared, i + 1, values.get(i));
    }
    rows = prepared.executeQuery();
    JdbcColumn[] found = JdbcColumn.allOf(rows.getMetaData(), database.dialect);
    if (columns.length == 0) {
      columns = found;
    } else if (!Arrays.equals(columns, found, JdbcColumn.BY_FIELD)) {
      throw new SQLDataException(
          "One partition has the columns %s and another has %s. Name the columns in the query, and CAST them to one type."
              .formatted(Arrays.toString(columns), Arrays.toString(found)));
    }
  }

  private static void bind(PreparedStatement prepared, int position, Object value)
      throws SQLException {
    try {
      prepared.setObject(position, value);
    } catch (SQLException e) {
      throw new SQLException(
          "Cannot bind value %d of a partition. Give the query a ? for each value, outside quotes. The driver says: %s"
              .formatted(position, e.getMessage()),
          e.getSQLState(),
          e);
    }
  }
}
