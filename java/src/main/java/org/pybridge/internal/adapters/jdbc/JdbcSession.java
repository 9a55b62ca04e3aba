package org.pybridge.internal.adapters.jdbc;

import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/**
 * One connection, and what its driver needs in order to stream, to cancel and to close. A driver
 * that needs much has a subclass. Only {@link #cancel} may be called from a second thread.
 */
class JdbcSession {
  private static final int FEWEST_FETCHED = 256;
  private static final int MOST_FETCHED = 16_384;

  final JdbcDialect dialect;
  final Connection connection;

  /** The types whose values this driver, as it is set up, was found to alter. */
  final Set<JdbcType> inexact = EnumSet.noneOf(JdbcType.class);

  /** An expression, and the value that its type must read from it. */
  record Sample(JdbcType type, String sql, long value) {}

  JdbcSession(JdbcDialect dialect, Connection connection) {
    this.dialect = dialect;
    this.connection = connection;
  }

  void start() throws SQLException {
    if (dialect == JdbcDialect.H2) {
      execute("SET LAZY_QUERY_EXECUTION TRUE");
    }
    // PostgreSQL and its relatives heed the fetch size only inside a transaction.
    if (connection.getMetaData().supportsTransactions()) {
      connection.setAutoCommit(false);
    }
  }

  /** Returns a statement that streams, with the values bound. Closing the connection closes it. */
  PreparedStatement prepare(String query, List<Object> values, int batchRows) throws SQLException {
    PreparedStatement prepared = connection.prepareStatement(query);
    prepared.setFetchSize(fetchSize(batchRows));
    // These drivers ignore a surplus parameter, or bind NULL for a missing one.
    if (dialect == JdbcDialect.MYSQL || dialect == JdbcDialect.SQLITE) {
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

  /** Throws if the rows that have just ended were cut short by an error. */
  void checkComplete() throws SQLException {}

  /** Returns what to throw for a failure after the query has started to give rows. */
  SQLException fetchFailure(SQLException thrown) {
    return thrown;
  }

  /**
   * Asks the database to stop, while another thread is inside the driver. The connection must stay
   * open until this returns.
   */
  void cancel(Statement statement) throws SQLException, ReflectiveOperationException {
    statement.cancel();
    // This driver's Statement.cancel() does nothing once the first rows have come.
    if (dialect == JdbcDialect.POSTGRESQL) {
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

  /** Notes the types whose samples do not arrive as they should. */
  final void probe(List<Sample> samples) throws SQLException {
    String sql = "SELECT " + String.join(", ", samples.stream().map(Sample::sql).toList());
    try (PreparedStatement statement = connection.prepareStatement(sql);
        ResultSet row = statement.executeQuery()) {
      row.next();
      for (int i = 0; i < samples.size(); i++) {
        if (!arrives(samples.get(i), row, i + 1)) {
          inexact.add(samples.get(i).type());
        }
      }
    }
  }

  /** Returns the way to read a column of that type, or throws if the driver has no exact one. */
  JdbcType exact(JdbcType usual, String column) throws SQLException {
    JdbcType type = isKnownExact() ? usual : usual.checked();
    if (inexact.contains(type)) {
      throw new SQLDataException(
          "This driver changes the values of the column %s. Use its newest version with no option for time zones, or CAST the column to text."
              .formatted(column));
    }
    return type;
  }

  private boolean isKnownExact() throws SQLException {
    if (dialect == JdbcDialect.POSTGRESQL) {
      DatabaseMetaData driver = connection.getMetaData();
      int major = driver.getDriverMajorVersion();
      return major > 42 || (major == 42 && driver.getDriverMinorVersion() >= 7);
    }
    return dialect == JdbcDialect.DUCKDB || dialect == JdbcDialect.H2;
  }

  private static boolean arrives(Sample sample, ResultSet row, int column) {
    try {
      JdbcValues read = new JdbcValues(sample.type(), false);
      sample.type().read(row, column, read);
      return read.get(0) == sample.value();
    } catch (SQLException | JdbcType.Unfit | RuntimeException | AbstractMethodError e) {
      return false;
    }
  }
}
