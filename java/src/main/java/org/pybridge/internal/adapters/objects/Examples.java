package org.pybridge.internal.adapters.objects;

import java.util.Iterator;
import java.util.stream.BaseStream;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Scan;

/** Streams, iterators and iterables of examples, as chunks. */
public final class Examples {
  private Examples() {}

  /**
   * Reads one epoch from an instance of a class that {@link #areGivenBy}.
   *
   * @param owned whether that is closed with the reader, and not only its iterator
   * @param whole whether it has the examples of all shards, and not only this one's
   */
  public static ChunkReader read(Object examples, boolean owned, boolean whole, Scan scan) {
    return new ExampleReader(new Feed(examples, owned), whole, scan);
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
}
