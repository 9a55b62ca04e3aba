package org.pybridge.internal;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** What the workers' {@link Inspection}s of one epoch share. Any thread may call it. */
public final class Check {
  /** Names the source in messages. */
  final String source;

  /** Whether the loader has check=True. */
  public final boolean thorough;

  /** The shard that gave each {@link RowSum}. */
  private final Map<Long, String> shards = new ConcurrentHashMap<>();

  public Check(String source, boolean thorough) {
    this.source = source;
    this.thorough = thorough;
  }

  /** The sums of this rank's shards, which no other rank may have. */
  public long[] sums() {
    return shards.keySet().stream().mapToLong(Long::longValue).toArray();
  }

  /** The message for two shards or ranks that gave the same rows. */
  public String sameRows(String one, String other) {
    return "%s: %s and %s gave the same rows, so each is trained on twice. Give each shard only its own part, as with shard.select(files), or use workers=1 and world_size=1."
        .formatted(source, one, other);
  }

  void requireNew(long sum, String shard) {
    String other = shards.putIfAbsent(sum, shard);
    if (other != null && !other.equals(shard)) {
      throw new LoaderException(LoaderException.Kind.SHARDING, sameRows(other, shard));
    }
  }
}
