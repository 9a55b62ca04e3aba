package org.pybridge.internal.adapters.jdbc;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/**
 * While it streams, DuckDB's driver reports an error as the end of the rows. The only trace is an
 * aborted transaction, so this streams only if every error can be made to abort the transaction.
 */
final class DuckDbSession extends Session {
  static final String STREAM = "jdbc_stream_results";
  private static final String POLICY = "current_transaction_invalidation_policy";

  /** What the user has set {@link #STREAM} to, or null. */
  private final String wish;

  DuckDbSession(Connection connection, String wish) {
    super(Dialect.DUCKDB, connection);
    this.wish = wish;
  }

  @Override
  void start() throws SQLException {
    boolean showsErrors = hasPolicy();
    if (showsErrors && wish == null) {
      // As a connection property, it would be refused if the database is already open without it.
      execute("SET SESSION " + STREAM + " = true");
    } else if (!showsErrors && wish != null && !wish.matches("(?i)false|0|no|off")) {
      throw new SQLException(
          "With %s, DuckDB %s would take an error for the end of the rows. Leave that out, or use the newest driver."
              .formatted(STREAM, connection.getMetaData().getDatabaseProductVersion()));
    }
    super.start();
    if (showsErrors) {
      execute("SET " + POLICY + " = 'ALL_ERRORS_INVALIDATE_TRANSACTION'");
    }
  }

  @Override
  boolean next(ResultSet rows) throws SQLException {
    try {
      if (rows.next()) {
        return true;
      }
      execute("SELECT 1");
      return false;
    } catch (SQLException e) {
      throw new SQLException(
          "The query failed partway, and DuckDB hides the cause while it streams. To see it, pass"
              + " the property jdbc_stream_results=false.",
          e);
    }
  }

  /** The driver's public ways to interrupt all wait for a lock that a fetch holds. */
  @Override
  void cancel(Statement statement) throws SQLException, ReflectiveOperationException {
    statement.cancel();
    Field handle = connection.getClass().getDeclaredField("connRef");
    Method interrupt =
        Class.forName("org.duckdb.DuckDBNative", false, connection.getClass().getClassLoader())
            .getDeclaredMethod("duckdb_jdbc_interrupt", ByteBuffer.class);
    if (handle.trySetAccessible() && interrupt.trySetAccessible()) {
      interrupt.invoke(null, handle.get(connection));
    }
  }

  private boolean hasPolicy() throws SQLException {
    String sql = "SELECT 1 FROM duckdb_settings() WHERE name = '" + POLICY + "'";
    try (Statement statement = connection.createStatement();
        ResultSet found = statement.executeQuery(sql)) {
      return found.next();
    }
  }
}
