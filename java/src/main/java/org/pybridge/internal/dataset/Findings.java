package org.pybridge.internal.dataset;

import static org.pybridge.internal.Access.INSIDES;

import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.stream.Stream;
import org.pybridge.Batch;
import org.pybridge.Ragged;
import org.pybridge.Shard;
import org.pybridge.Tensor;
import org.pybridge.internal.StringLists;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Element;

/**
 * What one worker has found in the data of one epoch, for the ranks to compare. A finding that two
 * ranks have under one name must be equal. Any thread may call it.
 */
public final class Findings {
  /** Python maps these by name. */
  public enum Topic {
    /** What Python adds to the loader's settings, since it is known by the first batch. */
    SETTINGS,
    /** Of a stream that every rank reads whole. */
    EXAMPLES,
    /** Of the datasets that the shards share out. */
    FILES,
    TYPES
  }

  /** A user's code may stand between a worker and a reader of ours, but it passes on the shard. */
  private static final Map<Shard, Findings> OF_SHARD =
      Collections.synchronizedMap(new WeakHashMap<>());

  private final Map<Topic, Map<String, String>> found = new LinkedHashMap<>();
  private final Set<Long> shared = new HashSet<>();
  private final String worker;

  /** Whether a resume may have passed over datasets that other ranks open. */
  private boolean hasSkipped;

  public Findings(int worker) {
    this.worker = " of worker " + worker;
  }

  /** Those of a loader's shard. For any other shard, they go nowhere. */
  public static Findings of(Shard shard) {
    Findings known = OF_SHARD.get(shard);
    return known == null ? new Findings(0) : known;
  }

  public void belongTo(Shard shard) {
    OF_SHARD.put(shard, this);
  }

  /** Each name, followed by its value. */
  public synchronized String[] list(Topic topic) {
    return found.getOrDefault(topic, Map.of()).entrySet().stream()
        .flatMap(entry -> Stream.of(entry.getKey(), entry.getValue()))
        .toArray(String[]::new);
  }

  /** The first value for a name stays. */
  public synchronized void note(Topic topic, String name, String value) {
    found.computeIfAbsent(topic, key -> new LinkedHashMap<>()).putIfAbsent(name, value);
  }

  /** For a dataset of which this shard reads its share. */
  public synchronized void noteShared(Dataset dataset) {
    if (dataset.identity() != 0) {
      shared.add(dataset.identity());
    }
  }

  /**
   * For the return of the source's {@code open}. Shards may come to what they open later in any
   * order, so only the end compares that.
   */
  public synchronized void noteOpen() {
    noteSharedSoFar("the first files");
  }

  public synchronized void noteSkip() {
    hasSkipped = true;
  }

  /** For the end of the shard, when it has opened all that it will. */
  public synchronized void noteEnd() {
    noteSharedSoFar("all files");
  }

  private void noteSharedSoFar(String name) {
    if (!hasSkipped && !shared.isEmpty()) {
      long sum = shared.stream().mapToLong(Long::longValue).sum();
      note(Topic.FILES, name + worker, Long.toHexString(sum));
    }
  }

  /** Two ranks' findings are then equal where {@link Element#meansSameAs} is true. */
  public void noteUnit(String column, Element type) {
    note(
        Topic.TYPES, "the unit of \"" + column + '"', type.unit().isEmpty() ? "none" : type.unit());
    if (!type.note().isEmpty()) {
      note(Topic.TYPES, "the meaning of \"" + column + '"', type.note());
    }
  }

  /** A field with no values says nothing, since its dtype may be a default. */
  public void noteFields(Batch batch) {
    synchronized (batch) {
      INSIDES.contents(batch).forEach(this::noteField);
    }
  }

  private void noteField(String name, Object field) {
    Object values = field instanceof Ragged ragged ? ragged.values() : field;
    String type = field instanceof StringLists ? "lists of text" : "text";
    if (values instanceof Tensor tensor) {
      if (tensor.numel() == 0) {
        return;
      }
      type = (field instanceof Ragged ? "ragged " : "") + Casts.name(tensor.dtype());
    }
    note(Topic.TYPES, "the type of \"" + name + '"', type);
    if (INSIDES.notedType(field) instanceof Element element) {
      noteUnit(name, element);
    }
  }
}
