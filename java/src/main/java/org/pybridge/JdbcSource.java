package org.pybridge;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.pybridge.internal.adapters.jdbc.Query;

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
  private final Query query;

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
    this.query = new Query(url, query, batchRows, properties, null);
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
    this.query = new Query(url, query, batchRows, properties, Objects.requireNonNull(partitions));
  }

  /**
   * Starts one shard. It connects when the first batch is asked for.
   *
   * @param shard which partitions to read; the only shard, if there are no partitions. If it is
   *     {@link Shard#shuffled}, its seed deals them
   * @return an iterator, which the caller closes
   */
  @Override
  public BatchIterator open(Shard shard) {
    return query.open(shard);
  }

  /** Its {@code Dataset}, which a loader reads in its place. */
  Object dataset() {
    return query;
  }

  /** Does nothing: the iterators hold the connections. */
  @Override
  public void close() {}

  /** Leaves out the query and most of the URL, since either may hold a password. */
  @Override
  public String toString() {
    return "JdbcSource(" + query + ")";
  }
}
