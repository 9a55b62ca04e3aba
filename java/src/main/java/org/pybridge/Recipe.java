package org.pybridge;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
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
  private final AtomicBoolean liveTaken = new AtomicBoolean();
  private final AtomicBoolean pointersTrusted = new AtomicBoolean();
  private final AtomicInteger workers = new AtomicInteger();

  private Recipe(Class<?> type, List<Object> arguments, Object live) {
    this.type = type;
    this.kind = kindOf(type);
    this.maker = live == null ? Construction.choose(type, arguments) : () -> live;
    this.live = live;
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

  /** One worker's source, constructed at first use. Only that worker's thread calls it. */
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

    /** Closes this worker's source; the last worker to end closes a live one. */
    @Override
    public void close() throws Exception {
      Object closing = source;
      source = null;
      if (live != null) {
        closing = workers.decrementAndGet() == 0 && !liveTaken.get() ? live : null;
      }
      if (closing instanceof AutoCloseable closeable) {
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
