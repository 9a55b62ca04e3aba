package org.pybridge.internal.adapters.objects;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Spliterator;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.BaseStream;
import org.pybridge.SplitReader;
import org.pybridge.internal.adapters.values.Reflection;
import org.pybridge.internal.adapters.values.Scala;
import org.pybridge.internal.column.Closing;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.RowMethod;
import org.pybridge.internal.dataset.Scan;

/** One pass over any kind of stream, iterator or iterable. It closes all that it opens. */
@SuppressWarnings("try")
public final class Examples implements Feed {
  private static final String SEQUENCE = "kotlin.sequences.Sequence";

  private final Object examples;
  private final List<AutoCloseable> resources = new ArrayList<>();

  /** Whether the taker must get no example once it has returned false. */
  private boolean exact;

  /** Whether it may have more after it has had none. */
  private boolean endless;

  private boolean ended;

  // One of these is set by the first read.
  private Iterator<?> iterator;
  private Spliterator<?> spliterator;
  private Pump pump;

  // For the spliterator.
  private Intake intake;
  private boolean wanted;

  private Examples(Object examples, boolean owned) {
    this.examples = examples;
    if (owned && examples instanceof AutoCloseable closeable) {
      resources.add(closeable);
    }
  }

  /**
   * Reads one epoch from an instance of a class that {@link #areGivenBy}.
   *
   * @param owned whether that is closed with the reader, and not only its iterator
   * @param whole whether it has the examples of all shards, and not only this one's
   * @param calls the maps and filters, in order, for the examples that this shard keeps
   */
  public static ChunkReader read(
      Object examples, boolean owned, boolean whole, Scan scan, List<RowMethod.Call> calls) {
    return new ExampleReader(new Examples(examples, owned), whole, scan, calls);
  }

  /** Takes over a {@code SplitReader}, or an instance of a class that {@link #areGivenBy}. */
  static Examples ofSplit(Object split, boolean endless) {
    Examples examples = new Examples(split, true);
    examples.exact = true;
    examples.endless = endless;
    return examples;
  }

  /**
   * Uses up a new reader of objects, and returns the columns that its first ones show, also those
   * that no loader could read. Returns null for any other kind of reader.
   */
  public static Map<String, ColumnType> columnsOf(ChunkReader reader) throws Exception {
    return reader instanceof ExampleReader own ? own.columns() : null;
  }

  /** Whether it is a stream, an iterator or an iterable, of Java, Scala or Kotlin. */
  public static boolean areGivenBy(Class<?> type) {
    return givesOnePass(type)
        || Iterable.class.isAssignableFrom(type)
        || Reflection.is(type, Scala.ITERABLE)
        || Reflection.is(type, SEQUENCE);
  }

  /** An iterator that is also an iterable, as Avro's readers are, still gives only one. */
  public static boolean givesOnePass(Class<?> type) {
    return BaseStream.class.isAssignableFrom(type)
        || Iterator.class.isAssignableFrom(type)
        || Reflection.is(type, Scala.ITERATOR);
  }

  Object source() {
    return examples;
  }

  @Override
  public boolean giveTo(Predicate<Object> taker) throws Exception {
    boolean more = !ended && giveMore(taker);
    ended = !more && !endless;
    return more;
  }

  private boolean giveMore(Predicate<Object> taker) throws Exception {
    if (exact && examples instanceof SplitReader<?> reader) {
      for (Object example; (example = reader.next()) != null; ) {
        if (!taker.test(example)) {
          return true;
        }
      }
      return false;
    }
    if (iterator == null && spliterator == null && pump == null) {
      open();
    }
    if (pump != null) {
      return pump.giveTo(taker);
    } else if (spliterator != null) {
      return advance(taker);
    }
    for (Iterator<?> rest = iterator; rest.hasNext(); ) {
      if (!taker.test(rest.next())) {
        return true;
      }
    }
    return false;
  }

  @Override
  public boolean switchesThreads() {
    return pump != null;
  }

  @Override
  public void close() throws Exception {
    Closing.all(resources);
  }

  /** One step of a spliterator that is written by hand may give several examples, or none. */
  private boolean advance(Predicate<Object> taker) {
    Consumer<Object> pass = example -> wanted = intake.offer(example);
    intake.begin(taker);
    try {
      for (wanted = true; wanted; ) {
        if (!spliterator.tryAdvance(pass)) {
          return false;
        }
      }
      return true;
    } finally {
      intake.end();
    }
  }

  private void open() {
    if (examples instanceof BaseStream<?, ?> stream) {
      Spliterator<?> rest = stream.sequential().spliterator();
      boolean handWritten = !rest.getClass().getName().startsWith("java.");
      if (Pump.isNeededFor(rest) || (exact && handWritten)) {
        pump = new Pump(rest);
        resources.add(pump);
      } else {
        spliterator = rest;
        intake = new Intake(Thread.currentThread());
      }
      return;
    }
    Object made = iteratorOf(examples);
    if (made == null) {
      throw new NullPointerException("iterator() returned null. Return an iterator.");
    } else if (made != examples && made instanceof AutoCloseable closeable) {
      resources.add(closeable);
    }
    iterator =
        made instanceof Iterator<?> own
            ? own
            : (Iterator<?>) Reflection.function(Scala.asJavaIterator(made.getClass())).apply(made);
  }

  /** Returns Java's or Scala's iterator. */
  private static Object iteratorOf(Object examples) {
    Class<?> type = examples.getClass();
    if (givesOnePass(type)) {
      return examples;
    } else if (examples instanceof Iterable<?> iterable) {
      return iterable.iterator();
    }
    String face = Reflection.is(type, SEQUENCE) ? SEQUENCE : Scala.ITERABLE;
    return Reflection.function(Reflection.supertype(type, face), "iterator").apply(examples);
  }
}
