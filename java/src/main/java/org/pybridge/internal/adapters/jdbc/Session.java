package org.pybridge.internal.adapters.jdbc;

import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;

/**
 * One connection, and what its driver needs in order to stream, to cancel and to close. A driver
 * that needs much has a subclass. Only {@link #cancel} may be called from a second thread.
 */
class Session {
  private static final int FEWEST_FETCHED = 256;
  private static final int MOST_FETCHED = 16_384;

  final Dialect dialect;
  final Connection connection;

  /** Whether the driver is known to give floats, dates and times as they are. */
  boolean exact;

  Session(Dialect dialect, Connection connection) {
    this.dialect = dialect;
    this.connection = connection;
  }

  void start() throws SQLException {
    DatabaseMetaData driver = connection.getMetaData();
    exact = dialect == Dialect.DUCKDB || dialect == Dialect.H2;
    if (dialect == Dialect.POSTGRESQL) {
      int major = driver.getDriverMajorVersion();
      exact = major > 42 || (major == 42 && driver.getDriverMinorVersion() >= 7);
    }
    if (dialect == Dialect.H2) {
      execute("SET LAZY_QUERY_EXECUTION TRUE");
    }
    // PostgreSQL and its relatives heed the fetch size only inside a transaction.
    if (driver.supportsTransactions()) {
      connection.setAutoCommit(false);
    }
  }

  /** Returns a statement that streams, with the values bound. Closing the connection closes it. */
  PreparedStatement prepare(Query query, List<Object> values) throws SQLException {
    PreparedStatement prepared = connection.prepareStatement(query.sql);
    prepared.setFetchSize(fetchSize(query.batchRows()));
    // These drivers ignore a surplus parameter, or bind NULL for a missing one.
    if (dialect == Dialect.MYSQL || dialect == Dialect.SQLITE) {
      int marks = prepared.getParameterMetaData().getParameterCount();
      if (marks != values.size()) {
        throw new SQLException(
            "The query has %d ?, and a partition has %d values. Give the query a ? for each value, outside quotes."
                .formatted(marks, values.size()));
      }
    }
    for (int i = 0; i < values.size(); i++) {
      try {
        prepared.setObject(i + 1, values.get(i));
      } catch (SQLException e) {
        throw new SQLException(
            "Cannot bind value %d of a partition. Give the query a ? for each value, outside quotes. The driver says: %s"
                .formatted(i + 1, e.getMessage()),
            e.getSQLState(),
            e);
      }
    }
    return prepared;
  }

  int fetchSize(int batchRows) {
    return Math.max(FEWEST_FETCHED, Math.min(batchRows, MOST_FETCHED));
  }

  /** Returns the way to read a column of that type, or throws if the driver has no exact one. */
  SqlType exact(SqlType usual, Heading column) throws SQLException {
    return usual;
  }

  /** Moves to the next row. It is false only if the rows ended with no error. */
  boolean next(ResultSet rows) throws SQLException {
    return rows.next();
  }

  /**
   * Asks the database to stop, while another thread is inside the driver. The connection must stay
   * open until this returns.
   */
  void cancel(Statement statement) throws SQLException, ReflectiveOperationException {
    statement.cancel();
    // This driver's Statement.cancel() does nothing once the first rows have come.
    if (dialect == Dialect.POSTGRESQL) {
      connection.getClass().getMethod("cancelQuery").invoke(connection);
    }
  }

  /** The statement is the one whose rows were not all read, or null. */
  void close(Statement unfinished) throws SQLException {
    try (Connection open = connection) {
      if (open.isClosed()) {
        return;
      }
      if (unfinished != null) {
        unfinished.close();
      }
      // Some drivers commit on close, and some refuse to close inside a transaction.
      if (!open.getAutoCommit()) {
        open.rollback();
      }
    }
  }

  final void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }
}
