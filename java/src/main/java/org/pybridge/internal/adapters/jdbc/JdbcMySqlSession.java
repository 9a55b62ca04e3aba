package org.pybridge.internal.adapters.jdbc;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;

/** A connection to MySQL or MariaDB, through the driver of either. */
final class JdbcMySqlSession extends JdbcSession {
  /**
   * Properties that apply unless the user names them. A FLOAT is exact only in the binary protocol,
   * and Connector/J would set a timeout of its own for each query.
   */
  static final Map<String, String> DEFAULTS =
      Map.of("useServerPrepStmts", "true", "netTimeoutForStreamingResults", "0");

  /** Old drivers lose a time's sign, days or fraction, and some options shift timestamps. */
  private static final List<Sample> SAMPLES =
      List.of(
          new Sample(JdbcType.MYSQL_TIME, "CAST('-30:00:01' AS TIME)", -108_001_000_000L),
          new Sample(JdbcType.MYSQL_TIME, "CAST('-00:00:01.05' AS TIME(3))", -1_050_000),
          new Sample(JdbcType.MYSQL_TIME_AS_TEXT, "CAST('-30:00:01' AS TIME)", -108_001_000_000L),
          new Sample(JdbcType.MYSQL_TIME_AS_TEXT, "CAST('-00:00:01.05' AS TIME(3))", -1_050_000),
          new Sample(JdbcType.CHECKED_DATE, "CAST('2001-01-01' AS DATE)", 11_323),
          new Sample(
              JdbcType.CHECKED_TIMESTAMP,
              "CAST('2001-01-01 00:00:00.05' AS DATETIME(3))",
              978_307_200_050_000L),
          new Sample(
              JdbcType.CHECKED_TIMESTAMP, "CAST('2001-07-01' AS DATETIME)", 993_945_600_000_000L));

  private volatile boolean mariaDbDriver;
  private boolean binary;

  JdbcMySqlSession(Connection connection) {
    super(JdbcDialect.MYSQL, connection);
  }

  @Override
  void start() throws SQLException {
    mariaDbDriver = connection.getMetaData().getDriverName().contains("MariaDB");
    // A TIMESTAMP is sent in the session's zone. And the server would hang up on a loader that
    // takes no rows for a minute, as during a validation.
    execute("SET time_zone = '+00:00', net_write_timeout = 31536000");
    probe(SAMPLES);
    // Every getter of this one makes 2023-12-10 of 2024-00-10, which a table may hold. No sample
    // can show that, since a server in strict mode casts such a date to NULL.
    if (connection.getMetaData().getDriverVersion().startsWith("mysql-connector-java-5.")) {
      inexact.addAll(List.of(JdbcType.CHECKED_DATE, JdbcType.CHECKED_TIMESTAMP));
    }
    super.start();
  }

  @Override
  PreparedStatement prepare(String query, List<Object> values, int batchRows) throws SQLException {
    PreparedStatement prepared = super.prepare(query, values, batchRows);
    // Both drivers may fall back to the text protocol, and tell it only by the statement's class.
    binary = prepared.unwrap(PreparedStatement.class).getClass().getSimpleName().contains("Server");
    return prepared;
  }

  @Override
  int fetchSize(int batchRows) {
    // Connector/J gathers the whole result for any other number.
    return mariaDbDriver ? super.fetchSize(batchRows) : Integer.MIN_VALUE;
  }

  @Override
  JdbcType exact(JdbcType type, String column) throws SQLException {
    if (type == JdbcType.FLOAT32 && !binary) {
      throw new SQLDataException(
          "The column %s would lose digits, since this connection sends numbers as text. CAST it to DOUBLE, or set useServerPrepStmts=true."
              .formatted(column));
    }
    boolean asText = type == JdbcType.MYSQL_TIME && inexact.contains(type);
    return super.exact(asText ? JdbcType.MYSQL_TIME_AS_TEXT : type, column);
  }

  /** The newer drivers' {@code cancel()} does nothing between two fetches. */
  @Override
  void cancel(Statement statement) throws SQLException, ReflectiveOperationException {
    try {
      if (mariaDbDriver) {
        call(connection.unwrap(Connection.class), "cancelCurrentQuery");
        return;
      }
      Object query = call(statement.unwrap(Statement.class), "getQuery");
      ((AtomicBoolean) call(query, "getStatementExecuting")).set(true);
    } catch (NoSuchMethodException e) {
      // An older driver needs no help.
    }
    statement.cancel();
  }

  /** An orderly close would first read all the rows that are left. */
  @Override
  void close(Statement unfinished) throws SQLException {
    if (unfinished == null || connection.isClosed()) {
      super.close(null);
      return;
    }
    try {
      cancel(unfinished);
    } catch (SQLException | ReflectiveOperationException e) {
      // The server then ends the query when it next sends a row.
    }
    connection.abort(Runnable::run);
  }

  private static Object call(Object target, String method) throws ReflectiveOperationException {
    return target.getClass().getMethod(method).invoke(target);
  }
}
