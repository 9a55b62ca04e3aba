package org.pybridge;

import java.nio.channels.ClosedChannelException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.pybridge.internal.Coercion;
import org.pybridge.internal.Construction;

/** How each worker gets its source, and how any kind of source is read as a {@link BatchSource}. */
@SuppressWarnings("try")
final class Recipe {
  private enum Kind {
    ROWS,
    SHARDS,
    ITERATOR
  }

  private final Class<?> type;
  private final Kind kind;
  private final Callable<Object> maker;
  private final Object live;
  private final boolean whollyRenewable;
  private volatile boolean interrupted;
  private final AtomicBoolean liveTaken = new AtomicBoolean();
  private final AtomicBoolean pointersTrusted = new AtomicBoolean();
  private final AtomicInteger workers = new AtomicInteger();

  private Recipe(Class<?> type, List<Object> arguments, Object live) {
    this.type = type;
    this.kind = kindOf(type);
    this.maker = live == null ? Construction.choose(type, arguments) : () -> live;
    this.live = live;
    this.whollyRenewable = live == null && arguments.stream().allMatch(Recipe::isPlainData);
  }

  public static Recipe ofClass(Class<?> type, List<Object> arguments) {
    return new Recipe(type, arguments, null);
  }

  public static Recipe ofObject(Object live) {
    return new Recipe(live.getClass(), List.of(), live);
  }

  public String kind() {
    return kind.name();
  }

  /** The class's name; a lambda's or a proxy's differs from run to run, and so has none. */
  public String name() {
    return type.isHidden() || java.lang.reflect.Proxy.isProxyClass(type) ? "" : type.getName();
  }

  ClassLoader classLoader() {
    ClassLoader own = type.getClassLoader();
    return own == null ? Recipe.class.getClassLoader() : own;
  }

  /** Must be called for every worker before any of them closes its result. */
  Instance forWorker(boolean prefetches) {
    workers.incrementAndGet();
    pointersTrusted.set(!prefetches);
    return new Instance();
  }

  /** Whether an argument is no live Java object, nor a list or dict with one in it. */
  private static boolean isPlainData(Object argument) {
    if (argument instanceof Coercion.Items list) {
      return list.values().stream().allMatch(Recipe::isPlainData);
    } else if (argument instanceof Coercion.Entries dict) {
      return dict.keysAndValues().stream().allMatch(Recipe::isPlainData);
    }
    return argument == null
        || Stream.of(Number.class, Boolean.class, String.class, Path.class, Coercion.Binary.class)
            .anyMatch(type -> type.isInstance(argument));
  }

  private static Kind kindOf(Class<?> type) {
    if (RowSource.class.isAssignableFrom(type)) {
      return Kind.ROWS;
    } else if (BatchSource.class.isAssignableFrom(type)) {
      return Kind.SHARDS;
    } else if (BatchIterator.class.isAssignableFrom(type)
        || PointerIterator.nextMethod(type) != null) {
      return Kind.ITERATOR;
    }
    throw new IllegalArgumentException(
        type.getName()
            + " is not a source. Implement org.pybridge.BatchIterator, BatchSource or RowSource, or"
            + " give it a public nextBatch() that returns a JavaCPP pointer.");
  }

  /** One worker's source, constructed at first use. Only that worker's thread uses the source. */
  final class Instance implements AutoCloseable {
    private Object source;

    long size() throws Exception {
      long size = ((RowSource) source()).size();
      if (size < 0) {
        throw new IllegalStateException("size() returned " + size + ". Return the number of rows.");
      }
      return size;
    }

    BatchSource forEpoch(Plan plan) {
      return shard ->
          switch (kind) {
            case ROWS -> new RowBatches((RowSource) source(), plan, shard);
            case SHARDS -> ((BatchSource) source()).open(shard);
            case ITERATOR -> newIterator();
          };
    }

    /** Whether a new source would share no object with this one, static fields aside. */
    boolean isWhollyRenewable() {
      return whollyRenewable;
    }

    /** Any thread may call it. */
    void noteInterrupt() {
      interrupted = true;
    }

    /** Adds the likely cause to a failure on a channel that outlived an interrupted source. */
    void explain(Throwable failure) {
      if (interrupted && new Failure(failure).find(ClosedChannelException.class) != null) {
        failure.addSuppressed(
            new IllegalStateException(
                "pybridge interrupted this source to end a wait in an abandoned epoch, and an"
                    + " interrupt closes any channel that the thread goes on to use. A live object,"
                    + " an object in args and a static field cannot be made anew. Pass the class's"
                    + " name, and open the channel in its constructor or in open()."));
      }
    }

    /** Closes the source, so that the next use makes another. A live one stays as it is. */
    void discard() throws Exception {
      Object closing = source;
      source = null;
      if (live == null && closing instanceof AutoCloseable closeable) {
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

    private BatchIterator newIterator() throws Exception {
      if (live != null && liveTaken.getAndSet(true)) {
        throw new IllegalStateException(
            "A live iterator gives one pass, and this one has had it. For more epochs pass its"
                + " class name, or a BatchSource.");
      }
      Object made = maker.call();
      return made instanceof BatchIterator iterator
          ? iterator
          : new PointerIterator(made, pointersTrusted);
    }
  }
}
