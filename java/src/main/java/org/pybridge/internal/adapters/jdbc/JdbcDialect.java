package org.pybridge.internal.adapters.jdbc;

import java.sql.Connection;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The kinds of database that need a treatment of their own. */
enum JdbcDialect {
  DUCKDB("the jar of org.duckdb:duckdb_jdbc"),
  H2("the jar of com.h2database:h2"),
  /** MariaDB too: either driver talks to either server. */
  MYSQL(
      "the jar of com.mysql:mysql-connector-j (for jdbc:mysql:) or of"
          + " org.mariadb.jdbc:mariadb-java-client (for jdbc:mariadb:)"),
  POSTGRESQL("the jar of org.postgresql:postgresql"),
  SQLITE("the jar of org.xerial:sqlite-jdbc"),
  OTHER("the driver's jar");

  /** These need their special handling behind a wrapper too, as in {@code jdbc:p6spy:mysql:}. */
  private static final Pattern WRAPPED =
      Pattern.compile("jdbc:(?:[\\w-]+:)??(mysql|mariadb|sqlite)(?:\\+srv)?:");

  /** Where the driver comes from, for an error's remedy. */
  final String driver;

  JdbcDialect(String driver) {
    this.driver = driver;
  }

  static JdbcDialect of(String url) {
    Matcher wrapped = WRAPPED.matcher(url);
    if (url.startsWith("jdbc:duckdb:")) {
      return DUCKDB;
    } else if (url.startsWith("jdbc:h2:")) {
      return H2;
    } else if (url.startsWith("jdbc:postgresql:")) {
      return POSTGRESQL;
    } else if (wrapped.lookingAt()) {
      return wrapped.group(1).equals("sqlite") ? SQLITE : MYSQL;
    }
    return OTHER;
  }

  /** The properties are those that the connection was made with, the URL's among them. */
  JdbcSession sessionOf(Connection connection, Properties properties) {
    return switch (this) {
      case DUCKDB -> new JdbcDuckDbSession(connection, properties);
      case MYSQL -> new JdbcMySqlSession(connection);
      default -> new JdbcSession(this, connection);
    };
  }
}
