package org.pybridge.internal.adapters.jdbc;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;

import java.io.IOException;
import java.sql.SQLException;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class MaskingTest {
  @ParameterizedTest
  @CsvSource({
    "jdbc:a://host/db?password=left%26right&ssl=true, left&right",
    "jdbc:a://host/db?sslpassword=left;right&ssl=true, left;right",
    "jdbc:a:db;PASSWORD=left&right;USER=me, left&right",
    "jdbc:a:db;PWD=left%right, left%right",
    "jdbc:a://host;password={left;right};user=me, left;right",
    "jdbc:a://me:left@right@host/db, left@right",
    "jdbc:a:db?motherduck_token=left.right, left.right",
    "jdbc:oracle:thin:me/left_right@host, left_right"
  })
  void aPasswordIsMaskedInEachFormOfUrl(String url, String password) {
    Throwable thrown = new SQLException("Bad URL " + url + " with " + password);
    String shown = new Masking(url, new Properties()).mask(thrown).toString();
    assertFalse(shown.contains("left") || shown.contains("right"), shown);
  }

  @Test
  void anErrorsCausesAreMaskedAndItsCodesKept() {
    SQLException thrown = new SQLException("refused", "28000", 7, new IOException("hunter2"));
    thrown.addSuppressed(new IllegalStateException("also hunter2"));
    SQLException safe = (SQLException) secrets().mask(thrown);
    assertEquals("28000", safe.getSQLState());
    assertEquals(7, safe.getErrorCode());
    assertEquals("java.io.IOException: ***", safe.getCause().getMessage());
    assertEquals("java.lang.IllegalStateException: also ***", safe.getSuppressed()[0].getMessage());
  }

  @Test
  void onlyAnErrorThatShowsASecretIsReplaced() {
    SQLException thrown = new SQLException("no such table");
    assertSame(thrown, secrets().mask(thrown));
    thrown.setNextException(new SQLException("hunter2"));
    assertNull(((SQLException) secrets().mask(thrown)).getNextException());
  }

  private static Masking secrets() {
    Properties properties = new Properties();
    properties.setProperty("password", "hunter2");
    return new Masking("jdbc:a:db", properties);
  }
}
