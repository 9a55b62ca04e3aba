package org.pybridge.internal.adapters.jdbc;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.pybridge.BatchIterator;
import org.pybridge.Shard;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.adapters.sources.Adapter;
import org.pybridge.internal.adapters.sources.DatasetIterator;
import org.pybridge.internal.dataset.Traits;

/** A checked query, with its database and its partitions. Immutable. */
public final class JdbcQuery {
  private final JdbcDatabase database;
  private final String query;
  private final int batchRows;

  /** The values to bind for each run of the query. Without partitions, one run that binds none. */
  private final List<List<Object>> runs;

  private JdbcQuery(
      String url, String query, int batchRows, Map<?, ?> properties, List<List<Object>> runs) {
    if (batchRows < 1) {
      throw new IllegalArgumentException("batchRows is " + batchRows + ". Pass 1 or more.");
    }
    this.query = Objects.requireNonNull(query, "The query is null");
    this.database = new JdbcDatabase(url, properties, List.of(query, runs));
    this.batchRows = batchRows;
    this.runs = runs;
  }

  public static JdbcQuery whole(String url, String query, int batchRows, Map<?, ?> properties) {
    return new JdbcQuery(url, query, batchRows, properties, List.of(List.of()));
  }

  public static JdbcQuery partitioned(
      String url, String query, int batchRows, Map<?, ?> properties, List<?> partitions) {
    return new JdbcQuery(url, query, batchRows, properties, runsOf(partitions));
  }

  /** Returns an iterator over the shard's partitions, which has not connected yet. */
  public BatchIterator open(Shard shard) {
    if (shard.count() > 1 && runs.get(0).isEmpty()) {
      throw new LoaderException(
          LoaderException.Kind.SHARDING,
          "A query without partitions cannot be split among %d shards (ranks times workers). Put a ? in it and pass a list of its values as partitions, or use workers=1 and world_size=1."
              .formatted(shard.count()));
    }
    JdbcCursor cursor = new JdbcCursor(database, query, batchRows, shard.select(dealt(shard)));
    Adapter.Opener opener =
        scan -> new JdbcIterator(cursor, database.secrets).columns(scan.selection(), scan.space());
    return new DatasetIterator("JdbcSource", new Adapter.Unplanned(Traits.SHARDS, opener), shard);
  }

  @Override
  public String toString() {
    return database + ", " + batchRows + " rows a batch";
  }

  /** The order in which the shards take the runs. Saved states depend on it. */
  private List<List<Object>> dealt(Shard shard) {
    if (!shard.shuffled()) {
      return runs;
    }
    Permutation order = new Permutation(runs.size(), shard.seed());
    return IntStream.range(0, runs.size()).mapToObj(i -> runs.get((int) order.at(i))).toList();
  }

  private static List<List<Object>> runsOf(List<?> partitions) {
    List<List<Object>> runs = partitions.stream().map(JdbcQuery::valuesOf).toList();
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
    return values.stream().map(JdbcQuery::bindable).toList();
  }

  /** Python's paths and large integers arrive as types that drivers need not know. */
  private static Object bindable(Object value) {
    if (value instanceof Path path) {
      return path.toString();
    }
    return value instanceof BigInteger whole ? new BigDecimal(whole) : value;
  }
}
