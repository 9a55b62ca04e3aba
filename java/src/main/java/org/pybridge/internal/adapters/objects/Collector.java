package org.pybridge.internal.adapters.objects;

import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.LongFunction;
import org.pybridge.DType;
import org.pybridge.internal.adapters.values.ValueType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;

/** Copies objects into chunks. The first values decide the columns and their types. */
public final class Collector implements AutoCloseable {
  /** It waits so many rows for a value that shows a column's type. */
  private static final int SEARCHED_ROWS = 10_000;

  /** In the order of the fields, and of each one's columns. */
  private final List<Leaf> leaves = new ArrayList<>();

  private final Workspace space;
  private final Branch root;

  /** The leaves of each field; null until every column has its type. */
  private List<List<Leaf>> fields;

  /** Whether it waits for types no longer. */
  private boolean settled;

  /** Whether a column may go on with no type, for a later step to give it one or leave it out. */
  private final boolean passesBlanks;

  // Of the chunks that ended while it waited: their columns with no type, their rows, and the last.
  private final IdentityHashMap<Column, Leaf> blanks = new IdentityHashMap<>();
  private long searched;
  private String lastSearched = "an empty batch";

  private LongFunction<String> rowName;

  /** The rows that are complete, and those for which there is room. */
  private long rows;

  private long capacity;

  /** Changes whenever a leaf's memory may have moved. */
  private long version;

  private long bytesBefore;

  /** How many lists of records lie around the values that the leaves get now. */
  int lists;

  private final ValueType declared;

  /** Null to take maps whole. */
  private final WantedKeys keys;

  final Selection selection;

  Collector(Selection selection, Workspace space) {
    this(selection, null, null, space);
  }

  /**
   * For a method's results of a declared type, or what its option holds. A subclass adds nothing.
   * The type is null for a source's examples.
   */
  public Collector(Selection selection, Type declared, WantedKeys keys, Workspace space) {
    this.keys = keys;
    passesBlanks = declared != null && selection.declared() == null;
    this.space = space;
    this.selection = selection;
    this.declared = declared == null ? ValueType.OPEN : ValueType.declared(declared);
    boolean named = selection.declared() != null;
    for (Field field : named ? selection.declared() : List.<Field>of()) {
      field.columns().forEach(column -> leaves.add(newLeaf(field, column)));
    }
    root = new Branch(this, "", named ? List.copyOf(leaves) : null, null, 0);
  }

  /** Starts a chunk, with room for that many rows. It grows if there are more. */
  public void begin(long expected, LongFunction<String> names) {
    rowName = names;
    bytesBefore = searched == 0 || settled ? space.bytes() : bytesBefore;
    if (fields == null && declared.members() != null) {
      root.declare(declared);
    } else if (fields != null) {
      fields.forEach(own -> interleave(own, Math.max(expected, 1)));
    }
    reserve(Math.max(expected, 1));
  }

  /** If this throws, only {@link #finish} may follow, for the rows before. */
  public void add(Object example) {
    if (rows == capacity) {
      reserve(2 * capacity);
    }
    root.put(keys == null ? example : keys.apply(example));
    rows++;
  }

  public long rows() {
    return rows;
  }

  long capacity() {
    return capacity;
  }

  long version() {
    return version;
  }

  String rowName(long row) {
    return rowName.apply(row);
  }

  String lastRowName() {
    return rows == 0 ? lastSearched : rowName(rows - 1);
  }

  /** Where no fields were named, puts the members of a record in place of the leaf that held it. */
  List<Leaf> replace(Leaf record, List<String> columns) {
    List<Leaf> made = columns.stream().map(name -> newLeaf(Field.of(name), name)).toList();
    leaves.addAll(leaves.indexOf(record) + 1, made);
    if (record != null) {
      Column blank = record.builder.view();
      made.forEach(leaf -> leaf.repeat(blank));
      leaves.remove(record);
      record.builder.close();
    }
    return made;
  }

  /** The memory that the chunk has taken so far. */
  long allocated() {
    return space.bytes() - bytesBefore;
  }

  /** The part of that which its rows fill. It depends on nothing but those. */
  long used() {
    countRows();
    return leaves.stream().mapToLong(leaf -> leaf.builder.bytes()).sum();
  }

  /** Whether a column has shown no type yet, and more rows are worth reading for one. */
  public boolean awaitsTypes() {
    return !settled
        && searched + rows < SEARCHED_ROWS
        && allocated() < space.share() / 4
        && !knowsTypes();
  }

  private boolean knowsTypes() {
    return leaves.isEmpty() ? searched + rows > 0 : leaves.stream().allMatch(Leaf::knowsType);
  }

  boolean isSettled() {
    return settled;
  }

  /**
   * Ends the wait for types.
   *
   * @param assumesFloats lets a column of only nulls pass, for rows that are only hashed
   */
  void settle(boolean assumesFloats) {
    if (!settled && !passesBlanks) {
      countRows();
      leaves.forEach(leaf -> leaf.settle(assumesFloats));
    } else if (!settled && keys != null) {
      keys.settle(lastRowName());
    }
    settled = true;
  }

  /** Ends a chunk. A column that has shown no type must get one from its field. */
  public Chunk finish() {
    settle(false);
    fields = fields == null && knowsTypes() ? byField() : fields;
    return chunkOf(fields == null ? byField() : fields);
  }

  /** Ends a chunk while it {@link #awaitsTypes}. That is for a {@link Backlog} to hold. */
  public Chunk finishUntyped() {
    lastSearched = lastRowName();
    searched += rows;
    return chunkOf(byField());
  }

  /** Between chunks, gives the columns of one from {@link #finishUntyped} their final types. */
  void retype(Chunk chunk) {
    settle(false);
    IdentityHashMap<Column, Column> typed = new IdentityHashMap<>();
    chunk.inputs.replaceAll(
        input -> {
          List<Column> columns = new ArrayList<>(input.columns());
          columns.replaceAll(own -> typed.computeIfAbsent(own, blank -> typed(blank, chunk)));
          return new Chunk.Input(input.field(), columns, input.rowless());
        });
  }

  private Column typed(Column column, Chunk chunk) {
    Leaf leaf = blanks.remove(column);
    if (leaf == null || !leaf.knowsType()) {
      return column;
    }
    try (ColumnBuilder builder = leaf.builder) {
      leaf.repeat(column);
      return builder.finish(chunk);
    }
  }

  private List<List<Leaf>> byField() {
    List<List<Leaf>> all = new ArrayList<>();
    for (int i = 0; i < leaves.size(); i += leaves.get(i).field.columns().size()) {
      all.add(List.copyOf(leaves.subList(i, i + leaves.get(i).field.columns().size())));
    }
    return all;
  }

  private Chunk chunkOf(List<List<Leaf>> byField) {
    countRows();
    Chunk chunk = new Chunk(rowName);
    try {
      for (List<Leaf> own : byField) {
        List<Column> columns = new ArrayList<>(own.size());
        own.forEach(leaf -> columns.add(columnOf(leaf, chunk)));
        chunk.add(own.get(0).field, columns);
      }
    } catch (RuntimeException | Error e) {
      chunk.close();
      throw e;
    }
    rows = 0;
    return chunk;
  }

  private Column columnOf(Leaf leaf, Chunk chunk) {
    if (leaf.knowsType()) {
      return leaf.finish(chunk);
    }
    Column blank = leaf.finishBlank(chunk, new ColumnBuilder(space));
    if (!settled) {
      blanks.put(blank, leaf);
    }
    return blank;
  }

  /** Frees the rows so far. Another chunk may follow. */
  @Override
  public void close() {
    rows = 0;
    leaves.forEach(leaf -> leaf.builder.close());
  }

  private Leaf newLeaf(Field field, String column) {
    return new Leaf(this, field, column, new ColumnBuilder(space), 0);
  }

  /** Counts what {@link Primitives} has written, and drops a row that failed. */
  private void countRows() {
    lists = 0;
    for (Leaf leaf : leaves) {
      leaf.builder.resize(rows);
    }
  }

  private void reserve(long total) {
    countRows();
    for (Leaf leaf : leaves) {
      leaf.builder.reserve(total - rows);
    }
    capacity = total;
    version++;
  }

  /** Lays a stack's columns out as the stack, if they have one dtype, so that it needs no copy. */
  private void interleave(List<Leaf> stack, long expected) {
    DType dtype = stack.get(0).builder.dtype();
    if (stack.size() > 1
        && dtype != null
        && stack.stream().allMatch(leaf -> leaf.builder.dtype() == dtype)) {
      Buffer shared = space.allocate(expected * stack.size() * Casts.width(dtype));
      for (int i = 0; i < stack.size(); i++) {
        stack.get(i).builder.interleave(shared, i, stack.size());
      }
    }
  }
}
