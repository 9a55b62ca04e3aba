package org.pybridge;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Properties;

/** What each driver needs in order to stream and to cancel. */
enum JdbcDialect {
  DUCKDB("the jar of org.duckdb:duckdb_jdbc"),
  H2("the jar of com.h2database:h2"),
  POSTGRESQL("the jar of org.postgresql:postgresql"),
  OTHER("the driver's jar");

  /** Where the driver comes from, for an error's remedy. */
  final String driver;

  JdbcDialect(String driver) {
    this.driver = driver;
  }

  static JdbcDialect of(String scheme) {
    return switch (scheme) {
      case "jdbc:duckdb:" -> DUCKDB;
      case "jdbc:h2:" -> H2;
      case "jdbc:postgresql:" -> POSTGRESQL;
      default -> OTHER;
    };
  }

  /** The properties are those that the connection was made with. */
  void startStreaming(Connection connection, Properties properties) throws SQLException {
    if (this == H2) {
      execute(connection, "SET LAZY_QUERY_EXECUTION TRUE");
    } else if (this == DUCKDB && !properties.containsKey("jdbc_stream_results")) {
      // As a property it would be refused where the process has the database open without it.
      execute(connection, "SET SESSION jdbc_stream_results = true");
    }
    // PostgreSQL and its relatives heed the fetch size only inside a transaction.
    if (connection.getMetaData().supportsTransactions()) {
      connection.setAutoCommit(false);
    }
  }

  /** Throws if the rows that have just ended were cut short by an error. */
  void checkComplete(Connection connection) throws SQLException {
    if (this != DUCKDB) {
      return;
    }
    // While it streams, this driver reports an error as the end of the rows. The only trace is
    // that the transaction is aborted.
    try {
      execute(connection, "SELECT 1");
    } catch (SQLException e) {
      throw fetchFailure(e);
    }
  }

  /** Returns what to throw for a failure after the query has started to give rows. */
  SQLException fetchFailure(SQLException thrown) {
    if (this != DUCKDB) {
      return thrown;
    }
    return new SQLException(
        "The query failed partway, and DuckDB hides the cause while it streams. To see it, pass"
            + " the property jdbc_stream_results=false.",
        thrown);
  }

  /**
   * Asks the database to stop, while another thread is inside the driver. The connection must stay
   * open until this returns.
   */
  void cancel(Connection connection, Statement statement)
      throws SQLException, ReflectiveOperationException {
    statement.cancel();
    // In these two drivers that does nothing once the first rows have come.
    if (this == POSTGRESQL) {
      connection.getClass().getMethod("cancelQuery").invoke(connection);
    } else if (this == DUCKDB) {
      interruptDuckDb(connection);
    }
  }

  private static void execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  /** The driver's public ways to interrupt all wait for a lock that a fetch holds. */
  private static void interruptDuckDb(Connection connection) throws ReflectiveOperationException {
    Field handle = connection.getClass().getDeclaredField("connRef");
    Method interrupt =
        Class.forName("org.duckdb.DuckDBNative", false, connection.getClass().getClassLoader())
            .getDeclaredMethod("duckdb_jdbc_interrupt", ByteBuffer.class);
    if (handle.trySetAccessible() && interrupt.trySetAccessible()) {
      interrupt.invoke(null, handle.get(connection));
    }
  }
}
