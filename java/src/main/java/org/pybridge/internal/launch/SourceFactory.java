package org.pybridge.internal.launch;

import java.nio.channels.ClosedChannelException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.pybridge.internal.Causes;
import org.pybridge.internal.Mask;
import org.pybridge.internal.adapters.sources.Adapter;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Traits;

/**
 * Gives each worker of a loader its source, as a {@link Dataset}.
 *
 * <p>A source is either a class, which each worker constructs for itself, or a <em>live</em>
 * object, which the user constructed and all workers share. With a method, it is what that returns:
 * examples in each epoch, or else a source for each worker.
 */
@SuppressWarnings("try")
public final class SourceFactory {
  private final Class<?> type;

  private final String suffix;
  private final Adapter adapter;

  /** Makes the source, or for examples from a method, what that is called on. */
  private final Callable<Object> maker;

  /** Whether all workers have the same object from {@link #maker}, and so none may close it. */
  private final boolean shared;

  private final Object live;
  private final boolean replaceable;
  private final Mask mask;
  private volatile boolean interrupted;

  /** Whether a live iterator has been given its one pass. */
  private final AtomicBoolean liveTaken = new AtomicBoolean();

  /** Whether the check for a source that reuses a pointer may be left out. */
  private final AtomicBoolean pointersTrusted = new AtomicBoolean();

  /** The instances that are not closed yet. */
  private final AtomicInteger workers = new AtomicInteger();

  private SourceFactory(Class<?> type, String methodName, List<Object> arguments, Object live) {
    this.type = type;
    suffix = methodName == null ? "" : "::" + methodName;
    SourceMethod method =
        methodName == null ? null : SourceMethod.choose(type, methodName, arguments);
    if (method != null && Adapter.givesExamples(method.result())) {
      adapter = Adapter.of(method::call, method.takesShard());
      maker = method.receiver();
      shared = !method.constructs();
    } else if (method != null) {
      adapter = adapterOf(method, type.getName() + suffix);
      maker = () -> method.call(method.receiver().call(), null);
      shared = false;
    } else {
      adapter = adapterOf(type);
      maker = live == null ? Construction.choose(type, arguments) : () -> live;
      shared = live != null;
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

  /** Those of its dataset, known before the source is constructed. */
  public Traits traits() {
    return adapter.traits();
  }

  /** As {@code Class::method}. A lambda's or a proxy's differs from run to run, and is empty. */
  public String name() {
    return type.isHidden() || java.lang.reflect.Proxy.isProxyClass(type)
        ? ""
        : type.getName() + suffix;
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

  private Adapter adapterOf(Class<?> source) {
    Adapter found = Adapter.of(source, pointersTrusted);
    if (found == null) {
      throw new IllegalArgumentException(
          "%s is not a source. Name a method that returns its examples, as in \"%1$s::read\". Or implement Iterable, Iterator, org.pybridge.BatchIterator, BatchSource or RowSource, or give it a public nextBatch() that returns a JavaCPP pointer."
              .formatted(source.getName()));
    }
    return found;
  }

  private Adapter adapterOf(SourceMethod method, String title) {
    Adapter found = Adapter.of(method.result(), pointersTrusted);
    String result = method.result().getTypeName();
    if (found == null) {
      throw new IllegalArgumentException(
          "%s returns %s, which is not a source. Declare it to return a Stream, Iterator or Iterable of examples, or a BatchIterator, BatchSource or RowSource."
              .formatted(title, result));
    } else if (method.constructs() || method.takesShard()) {
      throw new IllegalArgumentException(
          "%s returns %s, and such a factory must be static and take no Shard. For batches by shard, return a BatchSource."
              .formatted(title, result));
    }
    return found;
  }

  private static boolean isScalaUnboxing(ClassCastException cast) {
    return Stream.of(cast.getStackTrace())
        .limit(1)
        .anyMatch(frame -> frame.getClassName().equals("scala.runtime.BoxesRunTime"));
  }

  /** One worker's source, constructed at first use. Only that worker's thread uses the source. */
  public final class Instance implements AutoCloseable {
    private Object source;

    /** For one epoch, or to count its rows. */
    public Dataset dataset() throws Exception {
      if (!adapter.onePass()) {
        source = source == null ? maker.call() : source;
        return adapter.adapt().apply(source);
      } else if (live != null && liveTaken.getAndSet(true)) {
        throw new IllegalStateException(
            "A live iterator gives one pass, and this one has had it. For more epochs pass its"
                + " class name, or "
                + (traits().batched() ? "a BatchSource." : "an Iterable, or a Class::method."));
      }
      return adapter.adapt().apply(maker.call());
    }

    /**
     * Whether a newly constructed source would share no object with this one, static fields aside.
     * If so, an interrupt can do no lasting harm.
     */
    public boolean isReplaceable() {
      return replaceable;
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
  }
}
