package org.pybridge.internal.adapters.jdbc;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The kinds of database that need a treatment of their own. */
enum Dialect {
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

  Dialect(String driver) {
    this.driver = driver;
  }

  static Dialect of(String url) {
    Matcher wrapped = WRAPPED.matcher(url);
    if (wrapped.lookingAt()) {
      return wrapped.group(1).equals("sqlite") ? SQLITE : MYSQL;
    }
    return switch (url.split(":", -1)[1]) {
      case "duckdb" -> DUCKDB;
      case "h2" -> H2;
      case "postgresql" -> POSTGRESQL;
      default -> OTHER;
    };
  }
}
