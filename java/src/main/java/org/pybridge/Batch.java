package org.pybridge;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.pybridge.internal.Overwritten;
import org.pybridge.internal.StringLists;
import org.pybridge.internal.Strings;
import org.pybridge.internal.TextRows;
import org.pybridge.internal.Utf8List;
import org.pybridge.internal.memory.Allocator;
import org.pybridge.internal.memory.Block;
import org.pybridge.internal.memory.Claim;

/**
 * Named fields, in the order they were added: tensors, ragged rows and text. A batch owns its
 * fields. One thread at a time may use the batch itself, while many fill its tensors.
 *
 * <p>A loader passes each source an empty batch and takes it back when the call returns; from then
 * on the batch and its tensors throw. Adding a field waits while the loader is at its memory limit.
 */
public final class Batch implements AutoCloseable {
  private static final AtomicLong CLAIMANTS = new AtomicLong();

  private final Map<String, Object> fields = new LinkedHashMap<>();
  final Allocator allocator;

  /** Null while the batch is usable; then the end of a sentence that says why it is not. */
  private volatile String ended;

  /** Stands for this batch in its {@link Claim}s; 0 until it has one. */
  private long claimant;

  /** Makes an empty batch that the caller closes: a scope for tests and temporary tensors. */
  public Batch() {
    this(Allocator.UNLIMITED);
  }

  Batch(Allocator allocator) {
    this.allocator = allocator;
  }

  /**
   * Adds a tensor of zeros.
   *
   * @param name a name that no other field has
   * @param dtype the element type
   * @param shape the sizes; none for a scalar
   * @return the tensor
   */
  public Tensor zeros(String name, DType dtype, long... shape) {
    return empty(name, dtype, shape).zeroed();
  }

  /**
   * Adds a tensor that holds an earlier batch's bytes. Write every element that you keep: a loader
   * refuses a tensor whose last element was never written.
   *
   * @param name a name that no other field has
   * @param dtype the element type
   * @param shape the sizes; none for a scalar
   * @return the tensor
   */
  public Tensor empty(String name, DType dtype, long... shape) {
    checkVacant(name);
    Tensor tensor = Tensor.allocate(allocator, dtype, shape);
    tensor.owner = this;
    addOrRelease(name, tensor);
    return tensor;
  }

  /**
   * Adds a field with rows of varying length, and no rows yet.
   *
   * @param name a name that no other field has
   * @param dtype the type of the values
   * @return the field
   */
  public Ragged ragged(String name, DType dtype) {
    checkVacant(name);
    Tensor values =
        growing(name, Allocator.RaggedPart.VALUES, Objects.requireNonNull(dtype, "dtype"), 0);
    Ragged ragged;
    try {
      ragged =
          new Ragged(
              values, growing(name, Allocator.RaggedPart.OFFSETS, DType.INT64, 1), allocator);
    } catch (RuntimeException | Error e) {
      values.release();
      throw e;
    }
    addOrRelease(name, ragged);
    return ragged;
  }

  /**
   * Adds a tensor with no copy, and takes ownership of it. A field of another batch moves here, and
   * that batch can no longer give it out. If this throws, the tensor keeps its owner.
   *
   * @param name a name that no other field has
   * @param tensor the tensor
   * @throws IllegalStateException if it wraps memory that has changed while another batch holds it
   */
  public void put(String name, Tensor tensor) {
    checkVacant(name);
    if (tensor.owner == this || tensor.owner instanceof Ragged) {
      throw new IllegalArgumentException(
          "The tensor for \"%s\" already belongs to a field. Copy it into a new tensor."
              .formatted(name));
    }
    claim(name, tensor);
    allocator.adopt(tensor.block());
    tensor.releaseWhenUnreachable();
    synchronized (this) {
      add(name, tensor);
      tensor.owner = this;
    }
  }

  /**
   * Adds strings, one a row, which reach Python as a copied list.
   *
   * @param name a name that no other field has
   * @param strings the strings; a null becomes {@code None}
   */
  public void putStrings(String name, List<String> strings) {
    List<String> fixed =
        strings instanceof Utf8List
            ? strings
            : Collections.unmodifiableList(new ArrayList<>(strings));
    add(name, new Strings(fixed));
  }

  /**
   * Adds a list of strings for each row. They reach Python as a copied list of lists.
   *
   * @param name a name that no other field has
   * @param rows the lists; a null list or string becomes {@code None}
   */
  public void putStringLists(String name, List<? extends List<String>> rows) {
    add(name, StringLists.copyOf(rows));
  }

  /**
   * Returns the fields' names.
   *
   * @return the names, in the order they were added
   */
  public synchronized List<String> names() {
    checkUsable();
    return List.copyOf(fields.keySet());
  }

  /**
   * Returns a tensor field, which the batch still owns.
   *
   * @param name the field's name
   * @return the tensor
   */
  public Tensor get(String name) {
    return field(name, Tensor.class);
  }

  /**
   * Returns a ragged field, which the batch still owns.
   *
   * @param name the field's name
   * @return the rows
   */
  public Ragged getRagged(String name) {
    return field(name, Ragged.class);
  }

  /**
   * Returns a field of strings.
   *
   * @param name the field's name
   * @return an unmodifiable list
   */
  public List<String> getStrings(String name) {
    return field(name, Strings.class).values();
  }

  /**
   * Returns a field with a list of strings in each row.
   *
   * @param name the field's name
   * @return an unmodifiable list of unmodifiable lists
   */
  public synchronized List<List<String>> getStringLists(String name) {
    checkUsable();
    // Python's list of nothing but None cannot say which kind of text it is.
    if (fields.get(name) instanceof Strings strings
        && strings.values().stream().allMatch(Objects::isNull)) {
      return Collections.nCopies(strings.values().size(), null);
    }
    return field(name, StringLists.class).values();
  }

  /**
   * Keeps only the first rows of every field, as for a short last batch. A ragged or text field
   * that has just that many already stays as it is. With 0, any fields are emptied, and 0-d ones
   * stay.
   *
   * @param rows how many to keep
   * @throws IllegalStateException unless all other fields have the same number of rows
   */
  public synchronized void truncate(long rows) {
    Map<String, Object> all = contents();
    if (rows != 0) {
      checkTruncate(all, rows);
    }
    for (Map.Entry<String, Object> entry : fields.entrySet()) {
      if (entry.getValue() instanceof Tensor tensor && tensor.sizes().length > 0) {
        tensor.truncate(rows);
      } else if (entry.getValue() instanceof Ragged ragged) {
        ragged.truncate(rows);
      } else if (entry.getValue() instanceof TextRows text) {
        entry.setValue(text.head((int) rows));
      }
    }
  }

  /** Closes every field. A second call does nothing. */
  @Override
  public void close() {
    end("is closed. Use it inside its try block.");
  }

  @Override
  public synchronized String toString() {
    return "Batch" + fields;
  }

  /**
   * Returns the live map of fields, or throws if one has moved to another batch. The caller holds
   * this batch's monitor.
   */
  Map<String, Object> contents() {
    checkUsable();
    fields.forEach(this::checkOwned);
    return fields;
  }

  /** Claims the present contents of all its foreign memory, and returns those claims. */
  synchronized List<Claim> claimAll(boolean always) {
    if (claimant == 0 && !always) {
      return List.of();
    }
    List<Claim> claims = new ArrayList<>();
    fields.forEach(
        (name, field) -> {
          for (Tensor tensor : tensorsOf(field)) {
            claims.add(claim(name, tensor));
          }
        });
    claims.removeIf(Objects::isNull);
    return claims;
  }

  /** Returns null for pybridge's own memory, which no one else can refill. */
  private synchronized Claim claim(String name, Tensor tensor) {
    Claim claim = tensor.block().claim();
    if (claim != null) {
      claimant = claimant == 0 ? CLAIMANTS.incrementAndGet() : claimant;
      if (!claim.renew(claimant)) {
        throw Overwritten.of("The field \"" + name + "\"");
      }
    }
    return claim;
  }

  /** Refuses all further use, and releases the fields that were not handed over. */
  void end(String reason) {
    synchronized (this) {
      if (ended != null) {
        return;
      }
      ended = reason;
    }
    RuntimeException failure = null;
    for (Object field : fields.values()) {
      try {
        release(field);
      } catch (RuntimeException e) {
        if (failure == null) {
          failure = e;
        } else if (failure != e) {
          failure.addSuppressed(e);
        }
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  /** Adds a field that has no other owner, and releases it if it cannot be added. */
  void addOrRelease(String name, Object field) {
    try {
      add(name, field);
    } catch (RuntimeException | Error e) {
      release(field);
      throw e;
    }
  }

  /** The rows of the first field that has any, or 0. */
  synchronized long rows() {
    for (Map.Entry<String, Object> field : fields.entrySet()) {
      if (!(field.getValue() instanceof Tensor tensor && tensor.sizes().length == 0)) {
        return rowsOf(field.getKey(), field.getValue());
      }
    }
    return 0;
  }

  private static void checkTruncate(Map<String, Object> fields, long rows) {
    Map<String, Long> counts = new LinkedHashMap<>();
    fields.forEach((name, field) -> counts.put(name, rowsOf(name, field)));
    Set<Long> others = new HashSet<>();
    for (String name : fields.keySet()) {
      if (counts.get(name) != rows || fields.get(name) instanceof Tensor) {
        others.add(counts.get(name));
      }
    }
    if (others.size() > 1) {
      throw new IllegalStateException(
          "Batch.truncate needs fields with the same number of rows, and these have %s. Only a ragged or text field may have the %d rows already. Truncate each tensor instead."
              .formatted(counts, rows));
    } else if (rows < 0 || others.stream().anyMatch(present -> rows > present)) {
      throw new IllegalArgumentException(
          "Cannot truncate the batch %s to %d rows. Pass 0 to its present number."
              .formatted(counts, rows));
    }
  }

  private void release(Object field) {
    for (Tensor tensor : tensorsOf(field)) {
      tensor.release();
    }
  }

  /** Those that this batch still owns. */
  private List<Tensor> tensorsOf(Object field) {
    if (field instanceof Ragged ragged) {
      return ragged.parts();
    }
    return field instanceof Tensor tensor && tensor.owner == this ? List.of(tensor) : List.of();
  }

  private Tensor growing(String name, Allocator.RaggedPart part, DType dtype, long numel) {
    Block block = allocator.allocateGrowing(name, part, numel * dtype.width);
    return new Tensor(dtype, new long[] {numel}, numel, block).zeroed().safeguarded(allocator);
  }

  private synchronized void add(String name, Object field) {
    checkVacant(name);
    fields.put(name, field);
  }

  private synchronized void checkVacant(String name) {
    checkUsable();
    if (fields.containsKey(Objects.requireNonNull(name, "A field's name is null"))) {
      throw new IllegalArgumentException(
          "Duplicate field \"" + name + "\": the batch already has one. Use another name.");
    }
  }

  private void checkUsable() {
    if (ended != null) {
      throw new IllegalStateException("This batch " + ended);
    }
  }

  private void checkOwned(String name, Object field) {
    if (field instanceof Tensor tensor && tensor.owner != this) {
      throw new IllegalStateException(
          "The field \"" + name + "\" has moved to another owner. Copy it if both need it.");
    }
  }

  synchronized <T> T field(String name, Class<T> type) {
    checkUsable();
    Object field = fields.get(name);
    if (field == null) {
      throw new IllegalArgumentException(
          "The batch has no field \"" + name + "\". It has " + fields.keySet() + ".");
    } else if (!type.isInstance(field)) {
      String getter = field instanceof Tensor ? "" : field.getClass().getSimpleName();
      throw new IllegalArgumentException(
          "The field \"" + name + "\" is " + field + ". Use get" + getter + "().");
    }
    checkOwned(name, field);
    return type.cast(field);
  }

  private static long rowsOf(String name, Object field) {
    if (field instanceof Ragged ragged) {
      return ragged.rows();
    } else if (field instanceof TextRows text) {
      return text.values().size();
    }
    long[] shape = ((Tensor) field).shape();
    if (shape.length == 0) {
      throw new IllegalStateException(
          "The field \"" + name + "\" is 0-d and has no rows. Add it after truncate().");
    }
    return shape[0];
  }
}
