package org.pybridge.internal.column;

import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;
import java.util.function.LongUnaryOperator;
import org.pybridge.internal.place.Bookmark;

/** Consecutive rows of a source, as the columns of each field. It owns what those columns view. */
public final class Chunk implements AutoCloseable {
  /**
   * A field, and a column for each that it names.
   *
   * @param rowless whether the column's one value is a 0-d tensor, which has no rows
   */
  public record Input(Field field, List<Column> columns, boolean rowless) {
    public long rows() {
      return columns.get(0).size();
    }
  }

  /** A column's type as one worker finds it, and what to do if another finds it otherwise. */
  public record Noted(String column, Element type, String remedy) {}

  public final List<Input> inputs = new ArrayList<>();
  public final List<Noted> types = new ArrayList<>();
  private final LongFunction<String> rowName;
  private final List<AutoCloseable> resources = new ArrayList<>();
  private LongUnaryOperator places = LongUnaryOperator.identity();
  private LongFunction<Bookmark> bookmarks = row -> null;

  /** Its rows where it has no fields, or -1 if that is a fault. */
  private long bareRows = -1;

  /** {@code rowName} names a row of this chunk in an error, as in "row 7 of part-0.parquet". */
  public Chunk(LongFunction<String> rowName) {
    this.rowName = rowName;
  }

  /** One with no rows, from a reader that may have more. It needs no fields. */
  public static Chunk none() {
    return new Chunk(row -> "no row").counted(0);
  }

  /** Whether it is as {@link #none}, and so is no batch, not even an empty one. */
  public boolean isNone() {
    return inputs.isEmpty() && bareRows == 0;
  }

  /** Tells its rows, for a caller that asks for no fields. Returns itself. */
  public Chunk counted(long rows) {
    bareRows = rows;
    return this;
  }

  /** Tells where its rows are in the data, for {@link #place}. Returns itself. */
  public Chunk placed(LongUnaryOperator where) {
    places = where;
    return this;
  }

  /** A number that stands for a row's place in the data, whoever reads it. */
  public long place(long row) {
    return places.applyAsLong(row);
  }

  /** Tells how far the reading has come after each row, for {@link #after}. Returns itself. */
  public Chunk marked(LongFunction<Bookmark> after) {
    bookmarks = after;
    return this;
  }

  /** The point after a row, or null if a loader's plan has not shared out the rows. */
  public Bookmark after(long row) {
    return bookmarks.apply(row);
  }

  /** Returns memory that now closes with the chunk. It must throw no checked exception. */
  public <T extends AutoCloseable> T own(T resource) {
    resources.add(resource);
    return resource;
  }

  /** Adds the next field, with its columns in the order that it names them. */
  public void add(Field field, List<Column> columns) {
    inputs.add(new Input(field, columns, false));
  }

  /** Notes what a column's numbers mean, which must be the same for all workers. */
  public void noteType(String column, Element type, String remedy) {
    types.add(new Noted(column, type, remedy));
  }

  /** The rows that all fields have, for cutting and joining. */
  public long rows() {
    if (inputs.isEmpty() && bareRows >= 0) {
      return bareRows;
    } else if (inputs.isEmpty()) {
      throw new DataException(
          "There are no columns in %s, and so no rows to batch. Give the source at least one."
              .formatted(rowName(0)));
    }
    Input first = inputs.get(0);
    for (Input input : inputs) {
      if (input.rowless()) {
        throw new DataException(
            "%s is 0-d in %s, so batch_size cannot cut it by rows. Give it a value for each row, or leave it out of fields."
                .formatted(input.field().title(0), rowName(0)));
      } else if (input.rows() != first.rows()) {
        throw new DataException(
            "%s has %d rows and \"%s\" has %d, from %s on. batch_size needs the same number of rows in all fields: leave one out of fields."
                .formatted(
                    input.field().title(0),
                    input.rows(),
                    first.field().name(),
                    first.rows(),
                    rowName(0)));
      }
    }
    return first.rows();
  }

  /** Closes what it owns, the last first, also if one of them throws. */
  @Override
  public void close() {
    try {
      Closing.all(resources);
    } catch (RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new IllegalStateException("A buffer failed to close", e);
    }
  }

  public String rowName(long row) {
    return rowName.apply(row);
  }
}
