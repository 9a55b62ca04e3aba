package org.pybridge.internal.adapters.objects;

import java.util.Iterator;
import java.util.stream.BaseStream;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.Shard;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Columnar;

/** One worker's examples of one epoch. Only the stage can read them, as it makes the batches. */
@SuppressWarnings("try")
public final class Examples implements BatchIterator, Columnar {
  private final Feed feed;
  private final Shard shard;
  private final boolean whole;

  /**
   * Takes an instance of a class that {@link #areGivenBy}.
   *
   * @param owned whether that is closed with this, and not only its iterator
   * @param whole whether it has the examples of all shards, and not only this one's
   */
  public Examples(Object examples, boolean owned, Shard shard, boolean whole) {
    feed = new Feed(examples, owned);
    this.shard = shard;
    this.whole = whole;
  }

  /** Whether it is a stream, an iterator or an iterable, of Java, Scala or Kotlin. */
  public static boolean areGivenBy(Class<?> type) {
    return givesOnePass(type)
        || Iterable.class.isAssignableFrom(type)
        || Reflection.is(type, Scala.ITERABLE)
        || Reflection.is(type, Feed.SEQUENCE);
  }

  /** An iterator that is also an iterable, as Avro's readers are, still gives only one. */
  public static boolean givesOnePass(Class<?> type) {
    return BaseStream.class.isAssignableFrom(type)
        || Iterator.class.isAssignableFrom(type)
        || Reflection.is(type, Scala.ITERATOR);
  }

  @Override
  public ChunkReader columns(Selection selection, Workspace space) {
    return new ExampleReader(feed, shard, whole, selection, space);
  }

  @Override
  public boolean nextBatch(Batch batch) {
    throw new IllegalStateException("Single examples need the loader's batch_size. Pass one.");
  }

  @Override
  public void close() throws Exception {
    feed.close();
  }
}
