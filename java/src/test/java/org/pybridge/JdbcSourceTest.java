package org.pybridge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@SuppressWarnings("try")
final class JdbcSourceTest {
  private static final String URL = "jdbc:h2:mem:source";
  private static final Map<String, String> LOGIN = Map.of("user", "me", "password", "tr0ub4dor");
  private static final Shard ALL = Shard.of(0, 1, 0, 0);

  private Connection owner;

  @BeforeEach
  void createDatabase() throws SQLException {
    owner = DriverManager.getConnection(URL, LOGIN.get("user"), LOGIN.get("password"));
  }

  @AfterEach
  void noConnectionIsLeft() throws SQLException {
    try (Connection last = owner;
        Statement statement = last.createStatement();
        ResultSet count =
            statement.executeQuery("SELECT COUNT(*) FROM INFORMATION_SCHEMA.SESSIONS")) {
      assertTrue(count.next());
      assertEquals(1, count.getInt(1));
    }
  }

  @Test
  void aShardReadsItsOwnPartitions() throws Exception {
    var source = new JdbcSource(URL, "SELECT CAST(? AS INT) N", 9, LOGIN, List.of(5, 6, 7, 8));
    try (BatchIterator iterator = source.open(Shard.of(1, 2, 0, 0));
        Batch batch = new Batch()) {
      assertTrue(iterator.nextBatch(batch));
      int[] found = new int[(int) batch.get("N").numel()];
      batch.get("N").get(0, found);
      assertArrayEquals(new int[] {6, 8}, found);
      assertFalse(iterator.nextBatch(batch));
    }
  }

  @Test
  void anIteratorClosesMidwayAndThenRefusesUse() throws Exception {
    Properties defaults = new Properties();
    defaults.putAll(LOGIN);
    var source =
        new JdbcSource(URL, "SELECT X FROM SYSTEM_RANGE(1, 99)", 2, new Properties(defaults));
    BatchIterator iterator = source.open(ALL);
    assertEquals(3, iterator.skip(3));
    iterator.close();
    iterator.close();
    assertThrows(IllegalStateException.class, () -> iterator.skip(1));
  }

  @ParameterizedTest
  @ValueSource(strings = {"SELEC", "SELECT X'00'", "SELECT 1 / (X - 2) FROM SYSTEM_RANGE(1, 9)"})
  void aFailureRepeatsInsteadOfSkippingRows(String query) throws Exception {
    try (BatchIterator iterator = new JdbcSource(URL, query, 5, LOGIN).open(ALL)) {
      assertThrows(SQLException.class, () -> iterator.skip(1));
      assertThrows(SQLException.class, () -> iterator.skip(1));
    }
  }

  @Test
  void badArgumentsAreRefusedAtOnce() {
    refused("not a JDBC URL", () -> new JdbcSource("postgresql://localhost/db", "SELECT 1", 1));
    refused("batchRows is 0", () -> new JdbcSource(URL, "SELECT 1", 0));
    refused("is empty", () -> new JdbcSource(URL, "SELECT ?", 1, List.of()));
    refused("[1, 2] values", () -> new JdbcSource(URL, "SELECT ?", 1, List.of(1, List.of(2, 3))));
    refused("[0] values", () -> new JdbcSource(URL, "SELECT 1", 1, List.of(List.of())));
  }

  @Test
  void toStringShowsNoPassword() {
    var source = new JdbcSource(URL + ";PASSWORD=tr0ub4dor", "SELECT 'tr0ub4dor'", 7, LOGIN);
    assertEquals("JdbcSource(jdbc:h2:, 7 rows a batch)", source.toString());
  }

  private static void refused(String message, Executable construction) {
    String found = assertThrows(IllegalArgumentException.class, construction).getMessage();
    assertTrue(found.contains(message), found);
  }
}
