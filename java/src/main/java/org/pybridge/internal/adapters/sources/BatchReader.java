package org.pybridge.internal.adapters.sources;

import static org.pybridge.internal.Access.INSIDES;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.function.LongUnaryOperator;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.Ragged;
import org.pybridge.Tensor;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.StringLists;
import org.pybridge.internal.Strings;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.RowSteps;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.memory.Quarantine;

/** Reads a source's own batches as chunks. Each field is a column, and none is copied. */
@SuppressWarnings("try")
final class BatchReader implements ChunkReader {
  private final BatchIterator iterator;

  private final Scan scan;

  /** Null unless they say which rows each batch has. */
  private final RowSteps steps;

  private long batches;

  BatchReader(BatchIterator iterator, Scan scan, RowSteps steps) {
    this.iterator = iterator;
    this.steps = steps;
    this.scan = scan;
  }

  @Override
  public Chunk next(int wanted) throws Exception {
    try (Batch batch = INSIDES.newBatch(scan.space().allocator())) {
      scan.inspection().before();
      boolean filled = iterator.nextBatch(batch);
      if (!Quarantine.returnedHere()) {
        throw new CancellationException("The worker was interrupted");
      }
      scan.inspection().after(batch, filled);
      if (!filled) {
        return null;
      }
      Chunk chunk = newChunk(batches++);
      try {
        synchronized (batch) {
          addFields(batch, chunk);
        }
        INSIDES.end(
            batch, "was handed over. Finish with a batch before nextBatch or fill returns.");
        return chunk;
      } catch (RuntimeException | Error e) {
        try (chunk) {
          throw e;
        }
      }
    }
  }

  @Override
  public BatchIterator batches() {
    return iterator;
  }

  @Override
  public boolean skips() throws NoSuchMethodException {
    Class<?> declaring = iterator.getClass().getMethod("skip", long.class).getDeclaringClass();
    return declaring != BatchIterator.class;
  }

  @Override
  public long skip(long chunks) throws Exception {
    long count = iterator.skip(chunks);
    batches += count;
    return count;
  }

  @Override
  public void close() throws Exception {
    iterator.close();
  }

  private Chunk newChunk(long number) {
    if (steps != null) {
      LongUnaryOperator places = steps.places();
      return new Chunk(row -> "row " + places.applyAsLong(row) + " of the source").placed(places);
    }
    // The source alone knows which rows these are, so a shard and a batch stand for that.
    // Asking the shard for its index would hide that the source never did.
    long first = Permutation.derive(scan.shard().toString().hashCode(), number);
    return new Chunk(row -> "row %d of the source's batch %d".formatted(row, number))
        .placed(row -> first + row);
  }

  private void addFields(Batch batch, Chunk chunk) {
    Map<String, Object> contents = INSIDES.contents(batch);
    Map<String, Column> columns = new HashMap<>();
    for (Field field : scan.selection().among(contents.keySet())) {
      List<Column> own = new ArrayList<>();
      boolean rowless = false;
      for (String name : field.columns()) {
        Object content = contents.get(name);
        if (field.isWhole() && INSIDES.isRounded(content)) {
          throw new DataException(
                  "a decimal that the source has rounded to float64",
                  "Read it with sources.arrow, sources.parquet or sources.sql, cast it to int64 in"
                      + " the data, or give the Field a float dtype.")
              .in(field.title(own.size()), chunk.rowName(0));
        }
        if (INSIDES.notedType(content) instanceof Element type) {
          chunk.noteType(name, type, "Write it with one type, or leave it out of fields.");
        }
        own.add(columns.computeIfAbsent(name, key -> column(content, chunk)));
        rowless |= content instanceof Tensor tensor && INSIDES.sizes(tensor).length == 0;
      }
      chunk.inputs.add(new Chunk.Input(field, own, rowless));
    }
  }

  private Column column(Object content, Chunk chunk) {
    if (content instanceof Strings strings) {
      return Column.Text.of(strings.values(), chunk, scan.space());
    } else if (content instanceof StringLists lists) {
      return Column.Lists.ofText(lists.values(), chunk, scan.space());
    } else if (content instanceof Ragged ragged) {
      INSIDES.checkWhole(ragged);
      long rows = ragged.rows();
      Tensor offsets = ragged.offsets();
      return Column.Lists.varying(
          numbers(ragged.values(), chunk), rows, take(offsets, chunk), null);
    }
    long[] shape = INSIDES.sizes((Tensor) content);
    Column column = numbers((Tensor) content, chunk);
    for (int dimension = shape.length - 1; dimension > 0; dimension--) {
      long lists = Arrays.stream(shape, 0, dimension).reduce(1, (a, b) -> a * b);
      column = Column.Lists.fixed(column, lists, shape[dimension], null);
    }
    return column;
  }

  private Column numbers(Tensor tensor, Chunk chunk) {
    long numel = tensor.numel();
    return Column.Numbers.in(take(tensor, chunk), tensor.dtype(), numel, null);
  }

  private Buffer take(Tensor tensor, Chunk chunk) {
    return chunk.own(scan.space().adopt(INSIDES.handOver(tensor)));
  }
}
