package org.pybridge.internal.adapters.jdbc;

import static java.util.stream.Collectors.joining;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.pybridge.DType;

/** A connection to MySQL or MariaDB, through the driver of either. */
final class MySqlSession extends Session {
  /**
   * Properties that apply unless the user names them. A FLOAT is exact only in the binary protocol,
   * and Connector/J would set a timeout of its own for each query.
   */
  static final Map<String, String> DEFAULTS =
      Map.of("useServerPrepStmts", "true", "netTimeoutForStreamingResults", "0");

  /** An expression, and the value that its type must read from it. */
  private record Sample(SqlType type, String sql, long value) {}

  /** Old drivers lose a time's sign, days or fraction, and some options shift timestamps. */
  private static final List<Sample> SAMPLES =
      List.of(
          new Sample(SqlType.SPAN, "'-30:00:01' AS TIME", -108_001_000_000L),
          new Sample(SqlType.SPAN, "'-00:00:01.05' AS TIME(3)", -1_050_000),
          new Sample(SqlType.SPAN_AS_TEXT, "'-30:00:01' AS TIME", -108_001_000_000L),
          new Sample(SqlType.SPAN_AS_TEXT, "'-00:00:01.05' AS TIME(3)", -1_050_000),
          new Sample(SqlType.DATE, "'2001-01-01' AS DATE", 11_323),
          new Sample(
              SqlType.TIMESTAMP, "'2001-01-01 00:00:00.05' AS DATETIME(3)", 978_307_200_050_000L),
          new Sample(SqlType.TIMESTAMP, "'2001-07-01' AS DATETIME", 993_945_600_000_000L));

  /** The types whose values this driver, as it is set up, was found to alter. */
  private final Set<SqlType> inexact = new HashSet<>();

  private volatile boolean mariaDbDriver;
  private boolean binary;

  MySqlSession(Connection connection) {
    super(Dialect.MYSQL, connection);
  }

  @Override
  void start() throws SQLException {
    mariaDbDriver = connection.getMetaData().getDriverName().contains("MariaDB");
    // A TIMESTAMP is sent in the session's zone. And the server would hang up on a loader that
    // takes no rows for a minute, as during a validation.
    execute("SET time_zone = '+00:00', net_write_timeout = 31536000");
    probe();
    // Every getter of this one makes 2023-12-10 of 2024-00-10, which a table may hold. No sample
    // can show that, since a server in strict mode casts such a date to NULL.
    if (connection.getMetaData().getDriverVersion().startsWith("mysql-connector-java-5.")) {
      inexact.addAll(List.of(SqlType.DATE, SqlType.TIMESTAMP));
    }
    super.start();
  }

  @Override
  PreparedStatement prepare(Query query, List<Object> values) throws SQLException {
    PreparedStatement prepared = super.prepare(query, values);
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
  SqlType exact(SqlType usual, Heading column) throws SQLException {
    if (usual.element().dtype() == DType.FLOAT32 && !binary) {
      throw new SQLDataException(
          "The column %s would lose digits, since this connection sends numbers as text. CAST it to DOUBLE, or set useServerPrepStmts=true."
              .formatted(column));
    }
    SqlType type =
        usual.equals(SqlType.SPAN) && inexact.contains(usual) ? SqlType.SPAN_AS_TEXT : usual;
    if (inexact.contains(type)) {
      throw new SQLDataException(
          "This driver changes the values of the column %s. Use its newest version with no option for time zones, or CAST the column to text."
              .formatted(column));
    }
    return type;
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

  /** Notes the types whose samples do not arrive as they should. */
  private void probe() throws SQLException {
    String casts = SAMPLES.stream().map(one -> "CAST(" + one.sql() + ")").collect(joining(", "));
    try (PreparedStatement statement = connection.prepareStatement("SELECT " + casts);
        ResultSet row = statement.executeQuery()) {
      row.next();
      for (int i = 0; i < SAMPLES.size(); i++) {
        Sample sample = SAMPLES.get(i);
        try {
          if (Times.read(sample.type().via(), row, i + 1, this) != sample.value()) {
            inexact.add(sample.type());
          }
        } catch (SQLException | RuntimeException | AbstractMethodError e) {
          inexact.add(sample.type());
        }
      }
    }
  }

  private static Object call(Object target, String method) throws ReflectiveOperationException {
    return target.getClass().getMethod(method).invoke(target);
  }
}
