package org.pybridge.internal.launch;

import java.lang.reflect.Proxy;
import java.nio.channels.ClosedChannelException;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.pybridge.internal.Causes;
import org.pybridge.internal.Mask;
import org.pybridge.internal.adapters.objects.Examples;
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
  /** As {@code Class::method}. A lambda's or a proxy's differs from run to run, and is empty. */
  public final String name;

  /** Hides the secrets among the arguments. */
  public final Mask mask;

  public final ClassLoader classLoader;

  /**
   * Whether a newly constructed source would share no object with an earlier one, static fields
   * aside. If so, an interrupt can do no lasting harm.
   */
  public final boolean replaceable;

  private final Adapter adapter;
  private final Object live;

  /** Makes the source, or for examples from a method, what that is called on. */
  private final Callable<Object> maker;

  /** Whether all workers have the same object from {@link #maker}, and so none may close it. */
  private final boolean shared;

  private volatile boolean interrupted;

  /** Whether a live iterator has been given its one pass. */
  private final AtomicBoolean liveTaken = new AtomicBoolean();

  /** Whether the check for a source that reuses a pointer may be left out. */
  private final AtomicBoolean pointersTrusted = new AtomicBoolean();

  /** The instances that are not closed yet. */
  private final AtomicInteger workers = new AtomicInteger();

  private SourceFactory(Class<?> type, String methodName, Arguments arguments, Object live) {
    this.live = live;
    String title = type.getName() + (methodName == null ? "" : "::" + methodName);
    name = type.isHidden() || Proxy.isProxyClass(type) ? "" : title;
    mask = new Mask(arguments.values(), arguments.hidden());
    classLoader = Objects.requireNonNullElse(type.getClassLoader(), getClass().getClassLoader());
    replaceable = live == null && arguments.values().stream().allMatch(Arguments::isPlain);
    if (methodName == null) {
      adapter = Adapter.of(type, pointersTrusted);
      require(
          adapter != null,
          "%s is not a source. Name a method that returns its examples, as in \"%1$s::read\". Or"
              + " implement Iterable, Iterator, org.pybridge.BatchIterator, BatchSource or"
              + " RowSource, or give it a public nextBatch() that returns a JavaCPP pointer.",
          title);
      maker = live == null ? Construction.of(type, arguments) : () -> live;
      shared = live != null;
      return;
    }
    SourceMethod method = SourceMethod.choose(type, methodName, arguments);
    Construction call = method.invocation();
    boolean takesShard = Construction.takesShard(call.target());
    Adapter ofResult = Adapter.of(method.result(), pointersTrusted);
    String returns = title + " returns " + method.result().getTypeName();
    require(
        ofResult != null,
        "%s, which is not a source. Declare it to return a Stream, Iterator or Iterable of"
            + " examples, or a BatchIterator, BatchSource or RowSource.",
        returns);
    boolean examples = ofResult.givesExamples();
    require(
        examples || !(method.constructs() || takesShard),
        "%s, and such a factory must be static and take no Shard. For batches by shard, return a"
            + " BatchSource.",
        returns);
    Adapter.Opener opener =
        (receiver, scan) -> {
          Object made = call.call(receiver, scan.shard());
          return Examples.read(made, made != receiver, !takesShard, scan);
        };
    adapter = examples ? Adapter.ofMethod(takesShard, opener) : ofResult;
    maker = examples ? method.receiver() : () -> call.call(method.receiver().call(), null);
    shared = examples && !method.constructs();
  }

  /** {@code method} is null unless the source is named as {@code Class::method}. */
  public static SourceFactory ofClass(Class<?> type, String method, Arguments arguments) {
    return new SourceFactory(type, method, arguments, null);
  }

  public static SourceFactory ofObject(Object live) {
    return new SourceFactory(live.getClass(), null, Arguments.NONE, live);
  }

  /** Those of its dataset, known before the source is constructed. */
  public Traits traits() {
    return adapter.traits();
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

  private static void require(boolean holds, String problem, String subject) {
    if (!holds) {
      throw new IllegalArgumentException(problem.formatted(subject));
    }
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
      boolean last = workers.decrementAndGet() == 0;
      if (last && !liveTaken.get() && live instanceof AutoCloseable closeable) {
        closeable.close();
      }
    }
  }

  /** Records that a worker was interrupted, for {@link #explain}. Any thread may call it. */
  public void noteInterrupt() {
    interrupted = true;
  }

  /** Adds the likely cause to a failure that stems from how the source was made. */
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
    StackTraceElement[] frames = cast == null ? null : cast.getStackTrace();
    if (cast != null
        && frames.length > 0
        && frames[0].getClassName().equals("scala.runtime.BoxesRunTime")) {
      failure.addSuppressed(
          new IllegalStateException(
              "The JVM cannot tell a Scala Seq[Int] from a Seq[Long], so numbers in args arrive in"
                  + " a Seq as Long and Double. Declare those, or an Array[Int]."));
    }
  }
}
