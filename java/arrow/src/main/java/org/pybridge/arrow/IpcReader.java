package org.pybridge.arrow;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.flatbuf.DictionaryBatch;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.LargeVarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ViewVarCharVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.pybridge.arrow.IpcFile.Frame;
import org.pybridge.arrow.IpcSchema.Span;
import org.pybridge.arrow.MessageCheck.Part;

/**
 * Reads some columns of an IPC file or stream. Unlike Arrow's readers it checks each message before
 * it believes it, heeds the byte order, skips without reading, and frees the buffer of a read that
 * fails.
 */
final class IpcReader extends ArrowReader {
  /** A column to read, with its place in the root. */
  private record Chosen(String name, Layout layout, Span before, int slot) {}

  /** The values of a chosen column's dictionary. */
  private record Encoded(String column, Field field, Layout layout) {}

  private final IpcFile file;
  private final IpcSchema schema;
  private final List<Field> fields = new ArrayList<>();

  /** In the file's order. */
  private final List<Chosen> chosen = new ArrayList<>();

  private final Map<Long, Encoded> encoded = new HashMap<>();
  private final Set<Long> loadedDictionaries = new HashSet<>();

  /** The record batches loaded or skipped. */
  private long passed;

  /** Reads the schema. Once this returns it owns the file. Null {@code columns} are all. */
  IpcReader(IpcFile file, List<String> columns, BufferAllocator allocator) throws IOException {
    super(allocator);
    this.file = file;
    try {
      schema = new IpcSchema(file.readSchema());
    } catch (RuntimeException e) {
      throw file.damaged(e);
    }
    for (int column : Column.find(schema.names(), columns, () -> file.path() + ": ")) {
      choose(column);
    }
    chosen.sort(Comparator.comparingInt(column -> column.before().nodes()));
  }

  /** Starts an error about the record batch that is loaded. */
  String place() {
    return "%s, record batch %d: ".formatted(file.path(), passed - 1);
  }

  /** A stream that was cut between two messages is a valid one, so this is no error. */
  void warnOfUnmarkedEnd() {
    if (file.endedUnmarked()) {
      System.getLogger(ArrowFile.class.getName())
          .log(
              System.Logger.Level.WARNING,
              "%s has no end marker after its %d record batches, so it may be cut short. A writer adds one as it closes."
                  .formatted(file.path(), passed));
    }
  }

  /** Returns how many record batches it passed over. */
  long skip(long batches) throws IOException {
    long skipped = 0;
    try {
      if (file.isIndexed()) {
        skipped = file.seek(batches);
      } else {
        while (skipped < batches && nextRecordBatch() != null) {
          skipped++;
        }
      }
    } catch (RuntimeException e) {
      throw file.damaged(e);
    }
    passed += skipped;
    return skipped;
  }

  @Override
  public boolean loadNextBatch() throws IOException {
    try {
      Frame frame = nextRecordBatch();
      if (frame != null) {
        loadColumns(frame);
        passed++;
      }
      return frame != null;
    } catch (RuntimeException e) {
      throw file.damaged(e);
    }
  }

  @Override
  public long bytesRead() {
    throw new UnsupportedOperationException("This reader does not count bytes.");
  }

  @Override
  protected Schema readSchema() {
    return new Schema(fields);
  }

  @Override
  protected void closeReadSource() throws IOException {
    file.close();
  }

  private void choose(int column) throws IOException {
    if (column >= schema.known()) {
      throw new IOException(
          "%s: The column \"%s\" has a type that Arrow 19 lacks, or the schema is damaged. Only the columns before it can be read."
              .formatted(file.path(), schema.names().get(schema.known())));
    }
    Field field;
    Layout layout;
    try {
      field = schema.field(column);
      layout = Layout.of(field);
      if (layout != null) {
        chosen.add(new Chosen(field.getName(), layout, schema.before(column), fields.size()));
        fields.add(asLoaded(field.getName(), field));
        return;
      }
    } catch (RuntimeException e) {
      throw file.damaged(e);
    }
    throw Column.refusal(file.path() + ": ", field.getName(), Column.unsupported(field));
  }

  /** Returns a field with the types that its vectors have, and notes its dictionaries. */
  private Field asLoaded(String column, Field field) {
    ArrowType type = field.getType();
    if (type instanceof ArrowType.Decimal decimal && decimal.getBitWidth() < 128) {
      type = new ArrowType.Decimal(decimal.getPrecision(), decimal.getScale(), 128);
    }
    if (field.getDictionary() != null) {
      Encoded values = new Encoded(column, Field.nullable(column, type), Layout.ofValues(field));
      Encoded earlier = encoded.putIfAbsent(field.getDictionary().getId(), values);
      if (earlier != null && !earlier.layout().equals(values.layout())) {
        throw new Damage("the schema gives one dictionary two types");
      } else if (type instanceof ArrowType.Utf8View) {
        type =
            ArrowType.LargeUtf8.INSTANCE; // Arrow Java cannot copy into an empty vector of views.
      }
    }
    return new Field(
        field.getName(),
        new FieldType(field.isNullable(), type, field.getDictionary(), field.getMetadata()),
        field.getChildren().stream().map(child -> asLoaded(column, child)).toList());
  }

  /** Loads the dictionaries on the way. Returns null at the end. */
  private Frame nextRecordBatch() throws IOException {
    ensureInitialized();
    Frame frame = file.next();
    while (frame != null && frame.message().headerType() != MessageHeader.RecordBatch) {
      if (frame.message().headerType() != MessageHeader.DictionaryBatch) {
        throw new Damage("a message is neither a record batch nor a dictionary");
      }
      loadValues(frame, (DictionaryBatch) frame.message().header(new DictionaryBatch()));
      frame = file.next();
    }
    return frame;
  }

  private void loadColumns(Frame frame) throws IOException {
    RecordBatch batch = (RecordBatch) frame.message().header(new RecordBatch());
    MessageCheck check = new MessageCheck(frame.message(), batch, schema.whole());
    VectorSchemaRoot root = getVectorSchemaRoot();
    List<Part> parts = new ArrayList<>(chosen.size());
    List<FieldVector> vectors = new ArrayList<>(chosen.size());
    for (Chosen column : chosen) {
      parts.add(check.column(column.name(), column.layout(), column.before()));
      vectors.add(root.getVector(column.slot()));
    }
    try (Body body = new Body(allocator, batch.compression(), schema.isSwapped())) {
      body.read(file, frame.body(), parts, vectors);
    }
    root.setRowCount(check.rows());
  }

  private void loadValues(Frame frame, DictionaryBatch batch) throws IOException {
    Encoded values = encoded.get(batch.id());
    if (!schema.hasDictionary(batch.id())) {
      throw new Damage("no column has the dictionary " + batch.id());
    } else if (values == null) {
      return;
    } else if (!loadedDictionaries.add(batch.id()) && !batch.isDelta() && file.isIndexed()) {
      throw new Damage("a dictionary is replaced, which only the stream format allows");
    }
    Layout.Kind kind = values.layout().kind();
    Span whole = new Span(1, kind.buffers, kind == Layout.Kind.VIEWS ? 1 : 0, 0);
    Part part =
        new MessageCheck(frame.message(), batch.data(), whole)
            .column(values.column(), values.layout(), Span.NONE);
    FieldVector dictionary = lookup(batch.id()).getVector();
    try (FieldVector more = values.field().createVector(allocator);
        Body body = new Body(allocator, batch.data().compression(), schema.isSwapped())) {
      body.read(file, frame.body(), List.of(part), List.of(more));
      if (!batch.isDelta()) {
        dictionary.clear();
      }
      // Copied, because a vector cannot be relied on to grow from buffers that it did not allocate.
      int count = dictionary.getValueCount();
      for (int i = 0; i < part.length(); i++) {
        if (!(more instanceof ViewVarCharVector views)) {
          dictionary.copyFromSafe(i, count + i, more);
        } else if (!views.isNull(i)) {
          ((LargeVarCharVector) dictionary).setSafe(count + i, views.get(i));
        }
      }
      dictionary.setValueCount(count + part.length());
    }
  }
}
