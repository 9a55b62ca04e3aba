package org.pybridge.internal.vectors;

import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.util.List;
import java.util.Objects;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowFileReader;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.Tensor;
import org.pybridge.internal.arrow.ArrayLayout;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.ArrowLeaf;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.ipc.ChosenColumns;
import org.pybridge.internal.pipeline.Filler;
import org.pybridge.internal.schema.FileSchema;
import org.pybridge.internal.schema.TableSchema;

/** All that stands behind {@code ArrowBatches}. */
public abstract class ReaderBatches implements BatchIterator {
  private final ArrowReader reader;
  private final AllocatorHolds holds;

  private final Vectors vectors;

  /** The vectors that the columns were chosen from. A user's reader may turn to others. */
  private List<FieldVector> known;

  private ChosenColumns chosen;
  private List<ArrowLeaf> leaves;

  private boolean ended;
  private boolean closed;

  /** A null allocator is one that somebody else closes. */
  protected ReaderBatches(ArrowReader reader, BufferAllocator allocator) {
    this.reader = Objects.requireNonNull(reader, "reader");
    holds = new AllocatorHolds(allocator);
    vectors = new Vectors(reader);
  }

  @Override
  public boolean nextBatch(Batch batch) throws IOException {
    if (!load()) {
      return false;
    }
    VectorSchemaRoot root = reader.getVectorSchemaRoot();
    Class<?> kind = reader.getClass();
    boolean isArrowsOwn = kind == ArrowStreamReader.class || kind == ArrowFileReader.class;
    List<FieldVector> all = Vectors.flattened(root.getFieldVectors());
    Sharing sharing = new Sharing(all, holds, isArrowsOwn);
    Filler filler = new Filler(batch);
    try (Chunk chunk = new Chunk(row -> "row " + row + " of a record batch")) {
      if (!all.equals(known)) {
        choose(root);
        known = all;
      }
      int rows = root.getRowCount();
      chosen.convertWhole(arraysOf(all, rows), rows, chunk, filler.space());
      for (int i = 0; i < leaves.size(); i++) {
        Chunk.Input input = chunk.inputs.get(i);
        ArrowLeaf leaf = leaves.get(i);
        try (Tensor shared =
            leaf == null
                ? null
                : sharing.take(all.get(leaf.layout().start().nodes()), input.columns().get(0))) {
          if (shared == null) {
            filler.add(chunk, input);
          } else {
            batch.put(input.field().name(), shared);
          }
        }
      }
      filler.noteTypes(chunk);
    } catch (DataException bad) {
      String problem = bad.getMessage();
      if (bad.isCorruption()) {
        problem = "A record batch is malformed: " + problem + ". Check the code that wrote it.";
      } else if (problem.contains("Field")) {
        problem +=
            " A loader's Field acts too late for ArrowBatches, but not for sources.arrow or"
                + " ArrowFile.";
      }
      throw new IllegalArgumentException(problem, bad);
    }
    return true;
  }

  /** Loads record batches and converts none. */
  @Override
  public long skip(long batches) throws IOException {
    long skipped = 0;
    while (skipped < batches && !Thread.currentThread().isInterrupted() && load()) {
      skipped++;
    }
    if (skipped < batches && !ended) {
      throw new InterruptedIOException("Interrupted after " + skipped + " batches");
    }
    return skipped;
  }

  /** Closes the reader. Tensors stay valid. A second call does nothing. */
  @Override
  public void close() throws IOException {
    if (!closed) {
      closed = true;
      try (holds) {
        reader.close();
      }
    }
  }

  /** Each chosen column's array, or null where it has only nulls. */
  private ArrowArray[] arraysOf(List<FieldVector> all, int rows) {
    ArrowArray[] arrays = new ArrowArray[leaves.size()];
    for (int i = 0; i < arrays.length; i++) {
      String name = chosen.names.get(i);
      if (leaves.get(i) != null) {
        arrays[i] = vectors.arrayOf(name, leaves.get(i).layout(), all);
        arrays[i].checkHas(name, rows);
      }
    }
    return arrays;
  }

  private void choose(VectorSchemaRoot root) {
    FileSchema<ArrowLeaf> stored = vectors.schemaOf(root.getFieldVectors()).columns();
    Scan everyColumn = new Scan(null, Selection.ALL, false, null, null);
    ChosenColumns all =
        new ChosenColumns(
            List.of(stored), TableSchema.of("The Arrow reader", stored).choose(everyColumn, null));
    for (String name : all.names) {
      ArrowLeaf leaf = stored.stored(name);
      ArrayLayout values = leaf == null ? ArrayLayout.NULLS : leaf.layout().innermost();
      if (values.element().isDecimal() && values.width() < 16) {
        throw new IllegalArgumentException(
            "The column \"%s\" is a decimal%d, which Arrow Java misreads. Use ArrowFile, or cast it to decimal128."
                .formatted(name, values.width() * Byte.SIZE));
      }
    }
    chosen = all;
    leaves = all.names.stream().map(stored::stored).toList();
  }

  private boolean load() throws IOException {
    if (closed) {
      throw new IllegalStateException("This ArrowBatches is closed. Make one for each pass.");
    }
    try {
      long before = bytesOfStream();
      if (!ended && !reader.loadNextBatch()) {
        checkNotCut(before);
        ended = true;
      }
      return !ended;
    } catch (ClosedByInterruptException e) {
      holds.expectLeak();
      throw e;
    } catch (UnsupportedOperationException e) {
      checkNioIsOpen(e);
      throw e;
    }
  }

  /** Reads the schema, if it is still to come. */
  private long bytesOfStream() throws IOException {
    if (!(reader instanceof ArrowStreamReader)) {
      return 0;
    }
    reader.getVectorSchemaRoot();
    return reader.bytesRead();
  }

  /**
   * Arrow's stream reader takes the end of its input for the end marker, which has 8 bytes, or 4
   * before Arrow 0.15.
   */
  private void checkNotCut(long before) throws IOException {
    long last = bytesOfStream() - before;
    if (reader instanceof ArrowStreamReader && last != Long.BYTES && last != Integer.BYTES) {
      throw new EOFException(
          "The Arrow stream is cut short: it ends after %d bytes, and no end marker follows its last record batch. Copy it again, or close its writer, which adds the marker."
              .formatted(reader.bytesRead()));
    }
  }

  /** Arrow's own failure does not name the option. */
  private static void checkNioIsOpen(Throwable symptom) {
    if (!ByteBuffer.class.getModule().isOpen("java.nio", BufferAllocator.class.getModule())) {
      throw new IllegalStateException(
          "Arrow Java cannot reach java.nio in this JVM. Start the JVM with"
              + " --add-opens=java.base/java.nio=ALL-UNNAMED, or let pybridge.start() start it.",
          symptom);
    }
  }
}
