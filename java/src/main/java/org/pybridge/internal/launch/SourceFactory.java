package org.pybridge.internal.launch;

import java.lang.reflect.Proxy;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.pybridge.SplitSource;
import org.pybridge.internal.Causes;
import org.pybridge.internal.Mask;
import org.pybridge.internal.adapters.sources.Adapter;
import org.pybridge.internal.adapters.sources.Adapter.Adapting;
import org.pybridge.internal.column.Closing;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.RowMethod;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.methods.Mapped;
import org.pybridge.internal.packing.Packed;

/**
 * Gives each worker of a loader its source, as a {@link Dataset}.
 *
 * <p>A source is either a class, which each worker constructs for itself, or a <em>live</em>
 * object, which the user constructed and all workers share. With a method, it is what that returns:
 * examples in each epoch, or else a source for each worker.
 *
 * <p>{@link #map}, {@link #filter}, {@link #slice} and {@link #pack} each return another factory,
 * with one more <em>step</em>.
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

  /** Those of the maps and filters, in their order. */
  private final List<ResolvedMethod> methods;

  /** Whether a step works on the dataset's columns, so that no later method gets objects. */
  private final boolean onColumns;

  /** Those of the source and of each method. */
  private final List<Arguments> allArguments;

  /** Makes the dataset after all steps, from the source and a call for each method. */
  private final Adapter adapter;

  private final Object live;

  /** Makes the source, or for examples from a method, what that is called on. */
  private final Callable<Object> maker;

  /** Whether all workers have the same object from {@link #maker}, and so none may close it. */
  private final boolean shared;

  private volatile boolean interrupted;
  private volatile boolean keptOpen;

  /** Whether a live iterator has been given its one pass. */
  private final AtomicBoolean liveTaken = new AtomicBoolean();

  /** Whether the check for a source that reuses a pointer may be left out. */
  private final AtomicBoolean pointersTrusted;

  /** The instances that are not closed yet. */
  private final AtomicInteger workers = new AtomicInteger();

  private SourceFactory(
      Class<?> type, String methodName, Arguments arguments, Arguments splits, Object live) {
    this.live = live;
    methods = List.of();
    onColumns = false;
    allArguments = splits == null ? List.of(arguments) : List.of(arguments, splits);
    pointersTrusted = new AtomicBoolean();
    String title = type.getName() + (methodName == null ? "" : "::" + methodName);
    name = type.isHidden() || Proxy.isProxyClass(type) ? "" : title;
    mask = maskOf(allArguments);
    classLoader = Objects.requireNonNullElse(type.getClassLoader(), getClass().getClassLoader());
    replaceable = live == null && allArguments.stream().allMatch(Arguments::arePlain);
    if (methodName == null) {
      adapter = Adapter.of(type, pointersTrusted);
      require(
          adapter != null,
          "%s is not a source. Name a method that returns its examples, as in \"%1$s::read\". Or"
              + " implement Iterable, Iterator, org.pybridge.SplitSource, BatchIterator,"
              + " BatchSource or RowSource, or give it a public nextBatch() that returns a JavaCPP"
              + " pointer.",
          title);
      maker = live == null ? Construction.of(type, arguments) : () -> live;
      shared = live != null;
      return;
    } else if (splits != null) {
      NamedMethod method = NamedMethod.choose(type, methodName, Role.SPLITS, arguments, splits);
      SplitCalls calls = new SplitCalls(method.invocation(), splits);
      adapter = new Adapter(Traits.SPLITS_OF_EXAMPLES, false, calls::dataset);
      maker = method.receiver();
      shared = !method.constructs();
      return;
    }
    NamedMethod method = NamedMethod.choose(type, methodName, Role.SOURCE, arguments, null);
    Class<?> result = method.method().getReturnType();
    Construction call = method.invocation();
    boolean takesShard = Role.takesShard(call.target());
    Adapter ofResult = Adapter.of(result, pointersTrusted);
    String returns = title + " returns " + result.getTypeName();
    require(
        ofResult != null,
        "%s, which is not a source. Declare it to return a Stream, Iterator or Iterable of"
            + " examples, or a SplitSource, BatchIterator, BatchSource or RowSource.",
        returns);
    boolean examples = ofResult.givesExamples() && !SplitSource.class.isAssignableFrom(result);
    require(
        examples || !(method.constructs() || takesShard),
        "%s, and such a factory must be static and take no Shard. For batches by shard, return a"
            + " BatchSource.",
        returns);
    adapter = examples ? Adapter.ofExamples(takesShard, false, call::call) : ofResult;
    maker = examples ? method.receiver() : () -> call.call(method.receiver().call(), null);
    shared = examples && !method.constructs();
  }

  /** {@code method} is null for a slice or a pack. */
  private SourceFactory(
      SourceFactory parent, Traits traits, Adapting adapt, ResolvedMethod method) {
    Arguments arguments = method == null ? Arguments.NONE : method.arguments;
    ClassLoader loader = method == null ? parent.classLoader : method.classLoader;
    name = parent.name;
    live = parent.live;
    adapter = new Adapter(traits, parent.adapter.onePass(), adapt);
    maker = parent.maker;
    shared = parent.shared;
    pointersTrusted = parent.pointersTrusted;
    methods = Stream.concat(parent.methods.stream(), Stream.ofNullable(method)).toList();
    onColumns = method == null || !parent.givesObjects();
    allArguments = Stream.concat(parent.allArguments.stream(), Stream.of(arguments)).toList();
    mask = maskOf(allArguments);
    replaceable = parent.replaceable && arguments.arePlain();
    // A .java file's class loader sees the class path too, and adds the files beside it.
    boolean seesMore =
        Stream.iterate(loader, Objects::nonNull, ClassLoader::getParent)
            .anyMatch(parent.classLoader::equals);
    classLoader = seesMore ? loader : parent.classLoader;
  }

  /** {@code method} is null unless the source is named as {@code Class::method}. */
  public static SourceFactory ofClass(Class<?> type, String method, Arguments arguments) {
    return new SourceFactory(type, method, arguments, null, null);
  }

  /** For a method whose first parameter gets one of at least one split. */
  public static SourceFactory ofSplits(
      Class<?> type, String method, Arguments arguments, Arguments splits) {
    return new SourceFactory(type, method, arguments, splits, null);
  }

  public static SourceFactory ofObject(Object live) {
    return new SourceFactory(live.getClass(), null, Arguments.NONE, null, live);
  }

  /** Throws {@code IllegalArgumentException} unless exactly one method fits best. */
  public SourceFactory map(Class<?> type, String method, Arguments arguments) {
    return calling(new ResolvedMethod(type, method, Role.MAP, arguments));
  }

  /** As {@link #map}. */
  public SourceFactory filter(Class<?> type, String method, Arguments arguments) {
    return calling(new ResolvedMethod(type, method, Role.FILTER, arguments));
  }

  /**
   * A {@code stop} of -1 is the end.
   *
   * @throws IllegalArgumentException unless the rows are counted
   */
  public SourceFactory slice(long start, long stop) {
    if (!traits().counted()) {
      throw new IllegalArgumentException(
          "slice needs counted rows, and this source's are known only once they are read. Slice"
              + " before a filter, or select the rows in the query or the source itself.");
    }
    return then(traits(), rows -> rows.slice(start, stop < 0 ? Long.MAX_VALUE : stop));
  }

  /** {@code pad} is a {@code Long} or a {@code Double}. */
  public SourceFactory pack(String column, int length, Number pad) {
    Packed.Packing packing = new Packed.Packing(column, length, pad);
    return then(Packed.traits(traits()), rows -> new Packed(rows, packing));
  }

  /** Those of its dataset, known before the source is constructed. */
  public Traits traits() {
    return adapter.traits();
  }

  /** Whether the source is a live iterator or stream, which any reading uses up. */
  public boolean onePass() {
    return live != null && adapter.onePass();
  }

  /** Leaves a live source open when the workers end, for an engine that only asks about it. */
  public void keepOpen() {
    keptOpen = true;
  }

  /**
   * Returns one worker's instance. Make all of them before closing any: the last one to close also
   * closes a live source.
   */
  public Instance forWorker(boolean prefetches) {
    // The engine of a peek comes second, and must not turn off the check for the loader's own.
    if (workers.getAndIncrement() == 0) {
      pointersTrusted.set(!prefetches);
    }
    return new Instance();
  }

  private SourceFactory then(Traits traits, UnaryOperator<Dataset> step) {
    Adapting adapt = (source, calls) -> step.apply(adapter.adapt().apply(source, calls));
    return new SourceFactory(this, traits, adapt, null);
  }

  private SourceFactory calling(ResolvedMethod added) {
    int own = methods.size();
    Adapting before = adapter.adapt();
    Adapting after =
        (source, calls) -> new Mapped(before.apply(source, calls.subList(0, own)), calls.get(own));
    Traits traits = Mapped.traits(traits(), added.method);
    // The methods that get objects run within the source's reader.
    return new SourceFactory(this, traits, givesObjects() ? before : after, added);
  }

  private boolean givesObjects() {
    return !onColumns && adapter.givesExamples();
  }

  private static Mask maskOf(List<Arguments> all) {
    return new Mask(
        all.stream().map(Arguments::values).toList(),
        all.stream().flatMap(arguments -> arguments.hidden().stream()).toList());
  }

  private static void require(boolean holds, String problem, String subject) {
    if (!holds) {
      throw new IllegalArgumentException(problem.formatted(subject));
    }
  }

  /**
   * One worker's source and the objects of its methods, constructed at first use. Only that
   * worker's thread uses them.
   */
  public final class Instance implements AutoCloseable {
    private Object source;
    private final List<RowMethod.Call> calls = new ArrayList<>();

    /** What {@link #discard} closes. */
    private final List<AutoCloseable> owned = new ArrayList<>();

    /** Made beforehand, since {@link #close} must work on a full heap. */
    private final AutoCloseable leaving = this::leave;

    /** For one epoch, or to learn its rows or columns. */
    public Dataset dataset() throws Exception {
      Closing.all(List.of()); // Loads that class, which a full heap would not allow.
      // These come first, since only a reader would close a source of one pass.
      while (calls.size() < methods.size()) {
        calls.add(methods.get(calls.size()).open(calls.size(), owned));
      }
      return adapter.adapt().apply(source(), List.copyOf(calls));
    }

    private Object source() throws Exception {
      if (adapter.onePass()) {
        if (live != null && liveTaken.getAndSet(true)) {
          throw new IllegalStateException(
              "A live iterator gives one pass, and this one has had it. For more epochs pass its"
                  + " class name, or "
                  + (traits().batched() ? "a BatchSource." : "an Iterable, or a Class::method."));
        }
        return maker.call();
      } else if (source == null) {
        source = maker.call();
        if (!shared && source instanceof AutoCloseable closeable) {
          owned.add(closeable);
        }
      }
      return source;
    }

    /** Closes what it has constructed, so that the next use does so again. */
    public void discard() throws Exception {
      source = null;
      calls.clear();
      Closing.all(owned);
    }

    /** Closes this worker's source; the last worker to end closes a live one. */
    @Override
    public void close() throws Exception {
      try (leaving) {
        discard();
      }
    }

    private void leave() throws Exception {
      boolean last = workers.decrementAndGet() == 0;
      if (last && !keptOpen && !liveTaken.get() && live instanceof AutoCloseable closeable) {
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
    StackTraceElement[] frames = cast == null ? new StackTraceElement[0] : cast.getStackTrace();
    if (frames.length > 0 && frames[0].getClassName().equals("scala.runtime.BoxesRunTime")) {
      failure.addSuppressed(
          new IllegalStateException(
              "The JVM cannot tell a Scala Seq[Int] from a Seq[Long], so numbers in args arrive in"
                  + " a Seq as Long and Double. Declare those, or an Array[Int]."));
    }
  }
}
