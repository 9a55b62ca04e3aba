package org.pybridge.internal.adapters.jdbc;

import java.sql.Connection;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.ServiceLoader;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.pybridge.internal.WorkingFolder;

/** Where to connect and as whom. Immutable. */
final class Database {
  private static final Pattern SCHEME = Pattern.compile("jdbc:[\\w+-]+:");
  private static final String CANNOT_CONNECT = "08001";

  final Dialect dialect;

  final Masking masking;

  /** All of the URL that may be shown. */
  final String scheme;

  private final String url;
  private final Properties properties = new Properties();

  /** {@code sent} is what else the driver will get, and so may quote in an error. */
  Database(String url, Map<?, ?> given, List<?> sent) {
    Matcher start = SCHEME.matcher(Objects.requireNonNull(url, "The URL is null"));
    if (!start.lookingAt()) {
      throw new IllegalArgumentException(
          "The first argument is not a JDBC URL. Pass one such as"
              + " \"jdbc:postgresql://host/database\" or \"jdbc:duckdb:\".");
    }
    this.url = WorkingFolder.resolveUrl(url, WorkingFolder.now());
    scheme = start.group();
    dialect = Dialect.of(url);
    if (given instanceof Properties withDefaults) {
      withDefaults.stringPropertyNames().forEach(k -> set(k, withDefaults.getProperty(k)));
    }
    given.forEach(this::set);
    if (dialect == Dialect.MYSQL) {
      for (String key : MySqlSession.DEFAULTS.keySet()) {
        if (setting(key) == null) {
          set(key, MySqlSession.DEFAULTS.get(key));
        }
      }
    }
    masking = new Masking(url, properties, sent);
  }

  /** Returns a session that the caller starts and closes. What it throws may show the secrets. */
  Session connect() throws SQLException {
    // Some drivers change the properties that they are given.
    Connection connection = driver().connect(url, (Properties) properties.clone());
    if (connection == null) {
      throw noDriver();
    }
    return switch (dialect) {
      case DUCKDB -> new DuckDbSession(connection, setting(DuckDbSession.STREAM));
      case MYSQL -> new MySqlSession(connection);
      default -> new Session(dialect, connection);
    };
  }

  private void set(Object key, Object value) {
    if (value == null) {
      throw new IllegalArgumentException(
          "The property \"" + key + "\" is null. Give it a value, or leave it out.");
    }
    properties.setProperty(String.valueOf(key), value.toString());
  }

  /** What the URL says, or else the properties, or null. */
  private String setting(String key) {
    Matcher inUrl = Pattern.compile("(?i).*[?&;]" + key + "=([^&;]*)").matcher(url);
    return inUrl.lookingAt() ? inUrl.group(1) : properties.getProperty(key);
  }

  private Driver driver() throws SQLException {
    try {
      return DriverManager.getDriver(url);
    } catch (SQLException notRegistered) {
      // DriverManager hides the drivers that this class's own loader cannot see.
      for (Driver driver : ServiceLoader.load(Driver.class)) {
        if (driver.acceptsURL(url)) {
          return driver;
        }
      }
      throw noDriver();
    }
  }

  private SQLException noDriver() {
    return new SQLException(
        "No JDBC driver accepts this %s URL. Add %s to classpath; if it is there, check the URL's form."
            .formatted(scheme, dialect.driver),
        CANNOT_CONNECT);
  }
}
