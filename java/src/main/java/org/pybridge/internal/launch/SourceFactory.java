package org.pybridge.internal.launch;

import java.nio.channels.ClosedChannelException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.RowSource;
import org.pybridge.Shard;
import org.pybridge.internal.Causes;
import org.pybridge.internal.Mask;
import org.pybridge.internal.adapters.objects.Examples;
import org.pybridge.internal.dataset.Counted;
import org.pybridge.internal.dataset.Divisible;

/**
 * Gives each worker of a loader its source, and presents any kind of source as a {@link
 * BatchSource}.
 *
 * <p>A source is either a class, which each worker constructs for itself, or a <em>live</em>
 * object, which the user constructed and all workers share. With a method, it is what that returns:
 * examples in each epoch, or else a source for each worker.
 */
@SuppressWarnings("try")
public final class SourceFactory {
  private enum Kind {
    ROWS,
    SHARDS,
    ITERATOR,
    /** One stream, of which each rank keeps its share. */
    EXAMPLES,
    /** A method that gives one shard's examples. */
    SHARDED_EXAMPLES
  }

  private final Class<?> type;

  /** Null unless the source is named as {@code Class::method}. */
  private final SourceMethod method;

  private final String suffix;
  private final Kind kind;

  /** Makes the source, or for examples from a method, what that is called on. */
  private final Callable<Object> maker;

  private final Object live;
  private final boolean replaceable;
  private final Mask mask;
  private volatile boolean interrupted;

  /** Whether a live iterator has been given its one pass. */
  private final AtomicBoolean liveTaken = new AtomicBoolean();

  /** Whether {@link PointerIterator} may leave out its check for a source that reuses a pointer. */
  private final AtomicBoolean pointersTrusted = new AtomicBoolean();

  /** The instances that are not closed yet. */
  private final AtomicInteger workers = new AtomicInteger();

  private SourceFactory(Class<?> type, String methodName, List<Object> arguments, Object live) {
    this.type = type;
    if (methodName == null) {
      method = null;
      suffix = "";
      kind = kindOf(type);
      maker = live == null ? Construction.choose(type, arguments) : () -> live;
    } else {
      method = SourceMethod.choose(type, methodName, arguments);
      suffix = "::" + methodName;
      kind = kindOf(method, type.getName() + suffix);
      maker =
          givesExamples() ? method.receiver() : () -> method.call(method.receiver().call(), null);
    }
    this.live = live;
    this.mask = Coercion.maskOf(arguments);
    this.replaceable = live == null && arguments.stream().allMatch(SourceFactory::isPlainData);
  }

  public static SourceFactory ofClass(Class<?> type, List<Object> arguments) {
    return new SourceFactory(type, null, arguments, null);
  }

  public static SourceFactory ofMethod(Class<?> type, String method, List<Object> arguments) {
    return new SourceFactory(type, method, arguments, null);
  }

  public static SourceFactory ofObject(Object live) {
    return new SourceFactory(live.getClass(), null, List.of(), live);
  }

  /** Hides the secrets among the arguments. */
  public Mask mask() {
    return mask;
  }

  public String kind() {
    return kind.name();
  }

  /** As {@code Class::method}. A lambda's or a proxy's differs from run to run, and is empty. */
  public String name() {
    return type.isHidden() || java.lang.reflect.Proxy.isProxyClass(type)
        ? ""
        : type.getName() + suffix;
  }

  /** Whether it is a source of shards that knows its rows. */
  public boolean isCounted() {
    return Counted.class.isAssignableFrom(method == null ? type : method.result());
  }

  public ClassLoader classLoader() {
    ClassLoader own = type.getClassLoader();
    return own == null ? SourceFactory.class.getClassLoader() : own;
  }

  /**
   * Returns one worker's instance. Make all of them before closing any: the last one to close also
   * closes a live source.
   */
  public Instance forWorker(boolean prefetches) {
    workers.incrementAndGet();
    pointersTrusted.set(!prefetches);
    return new Instance();
  }

  /** Whether an argument consists only of values that each construction converts afresh. */
  private static boolean isPlainData(Object argument) {
    if (argument instanceof Coercion.Items list) {
      return list.values().stream().allMatch(SourceFactory::isPlainData);
    } else if (argument instanceof Coercion.Entries dict) {
      return dict.keysAndValues().stream().allMatch(SourceFactory::isPlainData);
    }
    return argument == null
        || Stream.of(
                Number.class,
                Boolean.class,
                String.class,
                Path.class,
                Coercion.Text.class,
                Coercion.Binary.class)
            .anyMatch(type -> type.isInstance(argument));
  }

  private boolean givesExamples() {
    return kind == Kind.EXAMPLES || kind == Kind.SHARDED_EXAMPLES;
  }

  private static Kind kindOf(Class<?> type) {
    Kind kind = kindOrNull(type);
    if (kind == null) {
      throw new IllegalArgumentException(
          "%s is not a source. Name a method that returns its examples, as in \"%1$s::read\". Or implement Iterable, Iterator, org.pybridge.BatchIterator, BatchSource or RowSource, or give it a public nextBatch() that returns a JavaCPP pointer."
              .formatted(type.getName()));
    }
    return kind;
  }

  private static Kind kindOf(SourceMethod method, String title) {
    Kind kind = kindOrNull(method.result());
    String result = method.result().getTypeName();
    if (kind == null) {
      throw new IllegalArgumentException(
          "%s returns %s, which is not a source. Declare it to return a Stream, Iterator or Iterable of examples, or a BatchIterator, BatchSource or RowSource."
              .formatted(title, result));
    } else if (kind == Kind.EXAMPLES) {
      return method.takesShard() ? Kind.SHARDED_EXAMPLES : kind;
    } else if (method.constructs() || method.takesShard()) {
      throw new IllegalArgumentException(
          "%s returns %s, and such a factory must be static and take no Shard. For batches by shard, return a BatchSource."
              .formatted(title, result));
    }
    return kind;
  }

  private static Kind kindOrNull(Class<?> type) {
    if (RowSource.class.isAssignableFrom(type)) {
      return Kind.ROWS;
    } else if (BatchSource.class.isAssignableFrom(type)) {
      return Kind.SHARDS;
    } else if (BatchIterator.class.isAssignableFrom(type)
        || PointerIterator.nextMethod(type) != null) {
      return Kind.ITERATOR;
    }
    return Examples.areGivenBy(type) ? Kind.EXAMPLES : null;
  }

  private static boolean isScalaUnboxing(ClassCastException cast) {
    return Stream.of(cast.getStackTrace())
        .limit(1)
        .anyMatch(frame -> frame.getClassName().equals("scala.runtime.BoxesRunTime"));
  }

  /** One worker's source, constructed at first use. Only that worker's thread uses the source. */
  public final class Instance implements AutoCloseable {
    private Object source;

    public long size() throws Exception {
      if (isCounted()) {
        try (BatchIterator whole = ((BatchSource) source()).open(Shard.of(0, 1, 0, 0))) {
          return ((Divisible) whole).totalRows();
        }
      }
      long size = ((RowSource) source()).size();
      if (size < 0) {
        throw new IllegalStateException("size() returned " + size + ". Return the number of rows.");
      }
      return size;
    }

    public BatchSource forEpoch(Plan plan) {
      return shard ->
          switch (kind) {
            case ROWS -> RowBatches.open((RowSource) source(), plan, shard);
            case SHARDS -> openShard(plan, shard);
            case ITERATOR -> newIterator();
            case EXAMPLES, SHARDED_EXAMPLES -> examples(shard);
          };
    }

    /**
     * Whether a newly constructed source would share no object with this one, static fields aside.
     * If so, an interrupt can do no lasting harm.
     */
    public boolean isReplaceable() {
      return replaceable;
    }

    /** Whether it is the source's own code that gives each shard its part of the rows. */
    public boolean splitsItself() {
      return kind == Kind.SHARDED_EXAMPLES || (kind == Kind.SHARDS && !isCounted());
    }

    /** Records that a worker was interrupted, for {@link #explain}. Any thread may call it. */
    public void noteInterrupt() {
      interrupted = true;
    }

    /** Adds the likely cause to a failure on a channel that outlived an interrupted source. */
    public void explain(Throwable failure) {
      if (interrupted && Causes.find(failure, ClosedChannelException.class) != null) {
        failure.addSuppressed(
            new IllegalStateException(
                "pybridge interrupted this source to end a wait in an abandoned epoch, and an"
                    + " interrupt closes any channel that the thread goes on to use. A live object,"
                    + " an object in args and a static field cannot be made anew. Pass the class's"
                    + " name, and open the channel in its constructor or in open()."));
      }
      ClassCastException cast = Causes.find(failure, ClassCastException.class);
      if (cast != null && isScalaUnboxing(cast)) {
        failure.addSuppressed(
            new IllegalStateException(
                "The JVM cannot tell a Scala Seq[Int] from a Seq[Long], so numbers in args arrive"
                    + " in a Seq as Long and Double. Declare those, or an Array[Int]."));
      }
    }

    /** Closes the source, so that the next use makes another. A live one stays as it is. */
    public void discard() throws Exception {
      Object closing = source;
      source = null;
      boolean shared = live != null || (givesExamples() && method != null && !method.constructs());
      if (!shared && closing instanceof AutoCloseable closeable) {
        closeable.close();
      }
    }

    /** Closes this worker's source; the last worker to end closes a live one. */
    @Override
    public void close() throws Exception {
      discard();
      if (workers.decrementAndGet() == 0
          && !liveTaken.get()
          && live instanceof AutoCloseable closeable) {
        closeable.close();
      }
    }

    private Object source() throws Exception {
      if (source == null) {
        source = maker.call();
      }
      return source;
    }

    private BatchIterator openShard(Plan plan, Shard shard) throws Exception {
      BatchIterator iterator = ((BatchSource) source()).open(shard);
      if (isCounted() && plan.staging() != null && plan.staging().batchSize > 0) {
        Divisible rows = (Divisible) iterator;
        rows.take(plan.share(rows.totalRows(), shard));
      }
      return iterator;
    }

    private BatchIterator examples(Shard shard) throws Exception {
      if (method != null) {
        Object made = method.call(source(), shard);
        return new Examples(made, made != source, shard, kind == Kind.EXAMPLES);
      }
      boolean once = Examples.givesOnePass(type);
      return new Examples(once ? onePass() : source(), once, shard, true);
    }

    private BatchIterator newIterator() throws Exception {
      Object made = onePass();
      return made instanceof BatchIterator iterator
          ? iterator
          : new PointerIterator(made, pointersTrusted);
    }

    private Object onePass() throws Exception {
      if (live != null && liveTaken.getAndSet(true)) {
        throw new IllegalStateException(
            "A live iterator gives one pass, and this one has had it. For more epochs pass its"
                + " class name, or "
                + (givesExamples() ? "an Iterable, or a Class::method." : "a BatchSource."));
      }
      return maker.call();
    }
  }
}
