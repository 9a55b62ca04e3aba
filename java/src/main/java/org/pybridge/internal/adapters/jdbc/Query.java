package org.pybridge.internal.adapters.jdbc;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.pybridge.BatchIterator;
import org.pybridge.Shard;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.adapters.sources.DatasetIterator;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Traits;

/** A checked query, whose splits are its partitions. Immutable. */
@SuppressWarnings("try") // It has nothing to close.
public final class Query implements Dataset {
  final Database database;
  final String sql;

  /** The values to bind for each split. Without partitions, one split binds none. */
  final List<List<Object>> partitions;

  private final int batchRows;

  /** {@code partitions} is null for a query with no parameters. */
  public Query(String url, String sql, int batchRows, Map<?, ?> properties, List<?> partitions) {
    if (batchRows < 1) {
      throw new IllegalArgumentException("batchRows is " + batchRows + ". Pass 1 or more.");
    }
    this.sql = Objects.requireNonNull(sql, "The query is null");
    this.partitions = partitions == null ? List.of(List.of()) : checked(partitions);
    this.batchRows = batchRows;
    database = new Database(url, properties, List.of(sql, this.partitions));
  }

  @Override
  public Traits traits() {
    return Traits.SPLITS;
  }

  @Override
  public long[] splits() {
    return partitions.stream().mapToLong(partition -> UNKNOWN).toArray();
  }

  @Override
  public int batchRows() {
    return batchRows;
  }

  @Override
  public Reader reader(Scan scan) {
    checkSplittable(scan.shard());
    return new Connections(this, scan);
  }

  /** Returns the shard's batches. It has not connected yet. */
  public BatchIterator open(Shard shard) {
    checkSplittable(shard);
    return new DatasetIterator("JdbcSource", this, shard);
  }

  private void checkSplittable(Shard shard) {
    if (shard.count() > 1 && partitions.get(0).isEmpty()) {
      throw new LoaderException(
          LoaderException.Kind.SHARDING,
          "A query without partitions cannot be split among %d shards (ranks times workers). Put a ? in it and pass a list of its values as partitions, or use workers=1 and world_size=1."
              .formatted(shard.count()));
    }
  }

  @Override
  public String toString() {
    return database.scheme + ", " + batchRows + " rows a batch";
  }

  private static List<List<Object>> checked(List<?> given) {
    List<List<Object>> partitions = given.stream().map(Query::valuesOf).toList();
    List<Integer> sizes = partitions.stream().map(List::size).distinct().toList();
    if (partitions.isEmpty()) {
      throw new IllegalArgumentException(
          "The list of partitions is empty, so no row would be read. Pass at least one.");
    } else if (sizes.size() > 1 || sizes.contains(0)) {
      throw new IllegalArgumentException(
          "The partitions have %s values. Give each one value for every ? in the query."
              .formatted(sizes));
    }
    return partitions;
  }

  private static List<Object> valuesOf(Object partition) {
    List<?> values =
        partition instanceof List<?> list ? list : Collections.singletonList(partition);
    return values.stream().map(Query::bindable).toList();
  }

  /** Python's paths and large integers arrive as types that drivers need not know. */
  private static Object bindable(Object value) {
    if (value instanceof Path path) {
      return path.toString();
    }
    return value instanceof BigInteger whole ? new BigDecimal(whole) : value;
  }
}
