package org.pybridge;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The rows of a SQL query as batches, with a field for each column, named by its label.
 *
 * <p>Numbers and booleans become tensors, text becomes strings and arrays become {@link Ragged}.
 * Dates are days since 1970, timestamps are microseconds since 1970, and times are microseconds
 * since midnight. A null is NaN in a float, null in text, and otherwise an error.
 *
 * <p>Each iterator has a connection of its own, and streams from it. Interrupting the thread that
 * waits for a batch and then closing the iterator cancels the query. Passwords are masked in all
 * that it throws. The source itself is immutable, so workers may share one.
 */
public final class JdbcSource implements BatchSource {
  private final JdbcDatabase database;
  private final String query;
  private final int batchRows;

  /** The values to bind for each run of the query. Without partitions, one run that binds none. */
  private final List<List<Object>> runs;

  /**
   * Reads a query on one shard.
   *
   * @param url a JDBC URL, whose driver is on the class path
   * @param query a query with no parameters
   * @param batchRows the rows in each batch but the last
   */
  public JdbcSource(String url, String query, int batchRows) {
    this(url, query, batchRows, Map.of());
  }

  /**
   * Reads a query on one shard, with connection properties.
   *
   * @param url a JDBC URL, whose driver is on the class path
   * @param query a query with no parameters
   * @param batchRows the rows in each batch but the last
   * @param properties for the driver, such as {@code user} and {@code password}
   */
  public JdbcSource(String url, String query, int batchRows, Map<?, ?> properties) {
    this(new JdbcDatabase(url, properties), query, batchRows, List.of(List.of()));
  }

  /**
   * Runs a query once for each partition. The shards split the partitions among them.
   *
   * @param url a JDBC URL, whose driver is on the class path
   * @param query a query with a {@code ?} for each value of a partition
   * @param batchRows the rows in each batch but a shard's last
   * @param partitions each a value to bind, or a list of values
   */
  public JdbcSource(String url, String query, int batchRows, List<?> partitions) {
    this(url, query, batchRows, Map.of(), partitions);
  }

  /**
   * Runs a query once for each partition, with connection properties.
   *
   * @param url a JDBC URL, whose driver is on the class path
   * @param query a query with a {@code ?} for each value of a partition
   * @param batchRows the rows in each batch but a shard's last
   * @param properties for the driver, such as {@code user} and {@code password}
   * @param partitions each a value to bind, or a list of values
   */
  public JdbcSource(
      String url, String query, int batchRows, Map<?, ?> properties, List<?> partitions) {
    this(new JdbcDatabase(url, properties), query, batchRows, runsOf(partitions));
  }

  private JdbcSource(JdbcDatabase database, String query, int batchRows, List<List<Object>> runs) {
    if (batchRows < 1) {
      throw new IllegalArgumentException("batchRows is " + batchRows + ". Pass 1 or more.");
    }
    this.database = database;
    this.query = Objects.requireNonNull(query, "The query is null");
    this.batchRows = batchRows;
    this.runs = runs;
  }

  /**
   * Starts one shard. It connects when the first batch is asked for.
   *
   * @param shard which partitions to read; the only shard, if there are no partitions
   * @return an iterator, which the caller closes
   */
  @Override
  public BatchIterator open(Shard shard) {
    if (shard.count() > 1 && runs.get(0).isEmpty()) {
      throw new Refusal(
          Refusal.Kind.SHARDING,
          "A JdbcSource without partitions cannot be split among %d shards. Put a ? in the query and pass a list of values for it, or use workers=1 and world_size=1."
              .formatted(shard.count()));
    }
    JdbcCursor cursor = new JdbcCursor(database, query, batchRows, shard.select(runs));
    return new JdbcIterator(cursor, database.secrets);
  }

  /** Does nothing: the iterators hold the connections. */
  @Override
  public void close() {}

  /** Leaves out the query and most of the URL, since either may hold a password. */
  @Override
  public String toString() {
    return "JdbcSource(" + database + ", " + batchRows + " rows a batch)";
  }

  private static List<List<Object>> runsOf(List<?> partitions) {
    List<List<Object>> runs = partitions.stream().map(JdbcSource::valuesOf).toList();
    List<Integer> sizes = runs.stream().map(List::size).distinct().toList();
    if (runs.isEmpty()) {
      throw new IllegalArgumentException(
          "The list of partitions is empty, so no row would be read. Pass at least one.");
    } else if (sizes.size() > 1 || sizes.contains(0)) {
      throw new IllegalArgumentException(
          "The partitions have %s values. Give each one value for every ? in the query."
              .formatted(sizes));
    }
    return runs;
  }

  private static List<Object> valuesOf(Object partition) {
    List<?> values =
        partition instanceof List<?> list ? list : Collections.singletonList(partition);
    return values.stream().map(JdbcSource::bindable).toList();
  }

  /** Python's paths and large integers arrive as types that drivers need not know. */
  private static Object bindable(Object value) {
    if (value instanceof Path path) {
      return path.toString();
    }
    return value instanceof BigInteger whole ? new BigDecimal(whole) : value;
  }
}
