package org.pybridge.internal.footer;

import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import org.apache.parquet.format.CompressionCodec;
import org.apache.parquet.format.KeyValue;
import org.apache.parquet.format.SchemaElement;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.files.Formats;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.schema.FileSchema;

/**
 * What a file's footer says, checked against the file. It keeps no descriptor, and never changes.
 *
 * <p>Fields are read by their numbers in {@code parquet.thrift}. parquet-java's own parser keeps a
 * kilobyte of objects for each leaf of each row group, and fails on an encoding that it does not
 * know, in whichever column.
 */
public final class ParquetFile {
  /**
   * Where one leaf of one row group is, and its entries and uncompressed bytes. An unknown codec is
   * null.
   */
  public record ChunkBytes(
      long start, long end, long entries, long unpacked, CompressionCodec codec) {}

  private static final String MAGIC = "PAR1";

  /** The footer's length and the magic. */
  private static final int TAIL_BYTES = 8;

  /** The members of an {@link ChunkBytes}, which are kept as plain numbers. */
  private static final int EXTENT_LONGS = 5;

  public final InputFile file;
  public final FileSchema<StoredColumn> schema;

  /** Those of each row group. */
  public final List<Long> rows = new ArrayList<>();

  public final long totalRows;

  /** The same for a copy of the file. */
  public final long digest;

  private final List<long[]> extents = new ArrayList<>();

  /** The leaves whose statistics count a null. */
  private final BitSet withNulls = new BitSet();

  /** Where the data ends, and the footer starts. */
  private final long dataEnd;

  private String writer = "";

  /** {@code schemas} lets files with the same columns share one. */
  public static ParquetFile read(InputFile file, Map<Object, FileSchema<StoredColumn>> schemas)
      throws IOException {
    try (InputFile.Handle handle = file.open()) {
      try {
        return new ParquetFile(file, handle, schemas);
      } catch (IOException | RuntimeException | StackOverflowError e) {
        throw unreadable(file, "in its footer", e);
      }
    }
  }

  /** Returns the error for what a check or a library threw, unless that is already one. */
  public static RuntimeException unreadable(InputFile file, String where, Throwable thrown)
      throws ClosedChannelException {
    if (thrown instanceof ClosedChannelException interrupted) {
      throw interrupted;
    } else if (thrown instanceof LoaderException
        || thrown instanceof CancellationException
        || (thrown instanceof DataException bad && !bad.isCorruption())) {
      return (RuntimeException) thrown;
    }
    Object finding = thrown instanceof DataException ? thrown.getMessage() : thrown;
    DataException error =
        new DataException(
            "%s cannot be read, %s: %s. Write or copy the file again, or leave it out."
                .formatted(file, where, finding));
    error.initCause(thrown);
    return error;
  }

  private ParquetFile(
      InputFile file, InputFile.Handle handle, Map<Object, FileSchema<StoredColumn>> schemas)
      throws IOException {
    this.file = file;
    dataEnd = findFooter(handle);
    int block = file.isRemote() ? 1 << 20 : 64 << 10;
    ThriftStream in = new ThriftStream(handle, dataEnd, file.length() - TAIL_BYTES, block);
    List<ParquetLeaf> leaves = null;
    Map<String, String> metadata = new HashMap<>();
    long claimedRows = -1;
    boolean hasGroups = false;
    for (int id = 0; (id = in.fieldAfter(id)) != 0; ) {
      switch (id) {
        case 2 -> {
          List<SchemaElement> elements = new ArrayList<>();
          for (int left = in.list(); left > 0; left--) {
            elements.add(in.struct(new SchemaElement()));
          }
          leaves = Leaves.of(elements);
        }
        case 3 -> claimedRows = in.whole();
        case 4 -> {
          hasGroups = leaves != null;
          for (int left = in.list(); hasGroups && left > 0; left--) {
            readGroup(in, leaves);
          }
        }
        case 5 -> {
          for (int left = in.list(); left > 0; left--) {
            KeyValue entry = in.struct(new KeyValue());
            metadata.putIfAbsent(entry.key, entry.value);
          }
        }
        case 6 -> writer = in.string();
        case 8 -> throw encrypted();
        default -> in.pass();
      }
    }
    totalRows = rows.stream().reduce(0L, Math::addExact);
    if (!hasGroups || claimedRows < 0) {
      throw DataException.corrupt("it lacks its schema, its row groups, or its count of rows");
    } else if (claimedRows != totalRows && claimedRows != 0) { // Some writers leave it at 0.
      throw DataException.corrupt(
          "it has %d rows, and its row groups have %d", claimedRows, totalRows);
    }
    digest = handle.allowCopies(dataEnd);
    List<ParquetLeaf> hinted = SparkHints.apply(ArrowHints.apply(leaves, metadata), metadata);
    String labels = metadata.get(FileSchema.FEATURES);
    schema =
        schemas.computeIfAbsent(
            Arrays.asList(hinted, labels), key -> StoredColumn.schemaOf(hinted, labels));
  }

  /** The writer's name and version, or "". */
  public String writer() {
    return writer;
  }

  public ChunkBytes extent(int group, ParquetLeaf leaf) {
    long[] all = extents.get(group);
    int at = leaf.index() * EXTENT_LONGS;
    return new ChunkBytes(
        all[at],
        all[at + 1],
        all[at + 2],
        all[at + 3],
        CompressionCodec.findByValue((int) all[at + 4]));
  }

  /** Whether the statistics of a flat column count a null. */
  public boolean hasNulls(String column) {
    return withNulls.get(schema.stored(column).leaves().get(0).index());
  }

  private void readGroup(ThriftStream in, List<ParquetLeaf> leaves) throws IOException {
    long[] found = new long[leaves.size() * EXTENT_LONGS];
    long count = -1;
    int chunks = 0;
    for (int id = 0; (id = in.fieldAfter(id)) != 0; ) {
      if (id == 1) {
        chunks = in.list();
        if (chunks != leaves.size()) {
          throw DataException.corrupt(
              "a row group has %d columns, and the schema has %d", chunks, leaves.size());
        }
        for (ParquetLeaf leaf : leaves) {
          readChunk(in, leaf, found);
        }
      } else if (id == 3) {
        count = in.whole();
      } else {
        in.pass();
      }
    }
    if (count < 0 || chunks != leaves.size()) {
      throw DataException.corrupt("a row group lacks its columns, or its count of rows");
    }
    rows.add(count);
    extents.add(found);
    for (int i = 0; count > 0 && i < chunks; i++) {
      check(extent(rows.size() - 1, leaves.get(i)), leaves.get(i), count);
    }
  }

  private void readChunk(ThriftStream in, ParquetLeaf leaf, long[] found) throws IOException {
    for (int id = 0; (id = in.fieldAfter(id)) != 0; ) {
      if (id == 3) {
        readExtent(in, leaf, found, leaf.index() * EXTENT_LONGS);
      } else {
        in.pass();
      }
    }
  }

  private void readExtent(ThriftStream in, ParquetLeaf leaf, long[] found, int at)
      throws IOException {
    long type = -1;
    long bytes = -1;
    long data = 0;
    long dictionary = 0;
    found[at + 4] = -1;
    for (int id = 0; (id = in.fieldAfter(id)) != 0; ) {
      switch (id) {
        case 1 -> type = in.whole();
        case 4 -> found[at + 4] = in.whole();
        case 5 -> found[at + 2] = in.whole();
        case 6 -> found[at + 3] = in.whole();
        case 7 -> bytes = in.whole();
        case 9 -> data = in.whole();
        case 11 -> dictionary = in.whole();
        case 12 -> readStatistics(in, leaf);
        default -> in.pass();
      }
    }
    if (type != leaf.physical().getValue()) {
      throw DataException.corrupt(
          "a row group does not describe \"%s\" as the schema does", leaf.name());
    }
    found[at] = dictionary > 0 && dictionary < data ? dictionary : data;
    found[at + 1] = found[at] + bytes;
  }

  private void readStatistics(ThriftStream in, ParquetLeaf leaf) throws IOException {
    for (int id = 0; (id = in.fieldAfter(id)) != 0; ) {
      if (id != 3) {
        in.pass();
      } else if (in.whole() > 0 && leaf.defined() > 0) {
        withNulls.set(leaf.index());
      }
    }
  }

  private void check(ChunkBytes extent, ParquetLeaf leaf, long groupRows) {
    if (extent.start < MAGIC.length() || extent.end < extent.start || extent.end > dataEnd) {
      throw DataException.corrupt(
          "\"%s\" claims the bytes %d to %d, and the data ends at %d",
          leaf.name(), extent.start, extent.end, dataEnd);
    } else if (leaf.depth() == 0 ? extent.entries != groupRows : extent.entries < groupRows) {
      throw DataException.corrupt(
          "\"%s\" has %d values for %d rows", leaf.name(), extent.entries, groupRows);
    }
  }

  private long findFooter(InputFile.Handle handle) throws IOException {
    long size = file.length();
    long room = size - TAIL_BYTES - MAGIC.length();
    String last = room < 0 ? "" : handle.text(size - MAGIC.length(), MAGIC.length());
    // A look at the start would double the requests for a footer.
    boolean trusted = file.isRemote() && last.equals(MAGIC);
    if (last.equals("PARE")) {
      throw encrypted();
    } else if (!trusted
        && !MAGIC.startsWith(handle.text(0, (int) Math.min(size, MAGIC.length())))) {
      throw new DataException(
          "%s is not a Parquet file. %s it away, or name the others with a glob such as '*.parquet'."
              .formatted(
                  file,
                  Formats.advice(file, handle, "Parquet")
                      .map(advice -> advice + " If it is among Parquet files, move")
                      .orElse("Move")));
    } else if (!last.equals(MAGIC)) {
      throw new DataException(
          "%s is truncated, or still being written: its %d bytes end with no Parquet footer. Write or copy it again, or leave it out."
              .formatted(file, size));
    }
    long length = Integer.toUnsignedLong(handle.bytes(size - TAIL_BYTES, Integer.BYTES).getInt());
    if (length == 0 || length > room) {
      throw DataException.corrupt("that claims %d bytes, and the file has %d", length, size);
    }
    return size - TAIL_BYTES - length;
  }

  private DataException encrypted() {
    return new DataException(file + " is encrypted, which is not supported. Write a plain copy.");
  }
}
