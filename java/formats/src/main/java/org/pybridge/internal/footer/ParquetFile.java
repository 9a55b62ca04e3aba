package org.pybridge.internal.footer;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ClosedChannelException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.apache.parquet.format.CompressionCodec;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.files.Damage;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.schema.ClassLabels;
import org.pybridge.internal.schema.FileSchema;

/**
 * What a file's footer says, checked against the file. It keeps no descriptor, and is immutable.
 */
public final class ParquetFile {
  /**
   * Where one leaf of one row group is, and how many entries and uncompressed bytes it has. An
   * unknown codec is null.
   */
  public record Extent(long start, long end, long entries, long unpacked, CompressionCodec codec) {}

  static final String MAGIC = "PAR1";
  private static final String ENCRYPTED = "PARE";

  /** The footer's length and the magic. */
  private static final int TAIL_BYTES = 8;

  public final InputFile file;
  public final FileSchema<StoredColumn> schema;

  /** The rows of each row group. */
  public final long[] rows;

  public final long totalRows;

  /** The same for a copy of the file. */
  public final long digest;

  /** The writer's name and version, or null. */
  public final String writer;

  private final List<Extent[]> extents;
  private final BitSet withNulls;

  /** {@code schemas} lets files with the same leaves share one. */
  public static ParquetFile read(
      InputFile file, Map<List<ParquetLeaf>, FileSchema<StoredColumn>> schemas) throws IOException {
    try (InputFile.Handle handle = file.open()) {
      try {
        return new ParquetFile(file, handle, schemas);
      } catch (ClosedChannelException interrupted) {
        throw interrupted;
      } catch (IOException | RuntimeException | StackOverflowError e) {
        throw Damage.error(file, "in its footer", e);
      }
    }
  }

  private ParquetFile(
      InputFile file,
      InputFile.Handle handle,
      Map<List<ParquetLeaf>, FileSchema<StoredColumn>> schemas)
      throws IOException {
    this.file = file;
    long start = findFooter(handle);
    FileStream stream = new FileStream(handle, start, file.length() - TAIL_BYTES, 64 << 10);
    Footer footer = new Footer(stream, start, (int) (file.length() - start));
    digest = handle.allowCopies(start);
    if (footer.encrypted) {
      throw encrypted();
    }
    schema =
        schemas.computeIfAbsent(hinted(footer.leaves, footer.metadata), StoredColumn::schemaOf);
    writer = footer.writer;
    rows = footer.rows.stream().mapToLong(Long::longValue).toArray();
    extents = footer.extents;
    withNulls = footer.withNulls;
    totalRows = Arrays.stream(rows).reduce(0, Math::addExact);
    // Some writers leave the file's own count at 0.
    if (footer.totalRows != totalRows && footer.totalRows != 0) {
      throw new Damage("it has %d rows, and its row groups have %d", footer.totalRows, totalRows);
    }
  }

  public Extent extent(int group, ParquetLeaf leaf) {
    return extents.get(group)[leaf.index()];
  }

  /** Whether the statistics of a flat column count a null. */
  public boolean hasNulls(String column) {
    return withNulls.get(schema.stored(column).leaves().get(0).index());
  }

  private static List<ParquetLeaf> hinted(List<ParquetLeaf> leaves, Map<String, String> metadata) {
    ClassLabels labels = ClassLabels.of(metadata.get(ClassLabels.KEY));
    return SparkHints.apply(ArrowHints.apply(leaves, metadata.get(ArrowHints.KEY)), metadata)
        .stream()
        .map(leaf -> leaf.as(labels.noted(leaf.name(), leaf.type())))
        .toList();
  }

  private long findFooter(InputFile.Handle handle) throws IOException {
    long size = file.length();
    ByteBuffer head = ByteBuffer.allocate(MAGIC.length());
    ByteBuffer tail = ByteBuffer.allocate(TAIL_BYTES).order(ByteOrder.LITTLE_ENDIAN);
    if (size >= head.capacity() + TAIL_BYTES) {
      handle.read(0, head);
      handle.read(size - TAIL_BYTES, tail);
    }
    String first = new String(head.array(), ISO_8859_1);
    String last = new String(tail.array(), Integer.BYTES, MAGIC.length(), ISO_8859_1);
    if (last.equals(ENCRYPTED)) {
      throw encrypted();
    } else if (!first.equals(MAGIC) && size >= head.capacity() + TAIL_BYTES) {
      throw new DataException(
          "%s is not a Parquet file. Move it away, or name the others with a glob such as '*.parquet'."
              .formatted(file));
    } else if (!last.equals(MAGIC)) {
      throw new DataException(
          "%s is truncated, or still being written: its %d bytes end with no Parquet footer. Write or copy it again, or leave it out."
              .formatted(file, size));
    }
    int length = tail.getInt(0);
    if (length <= 0 || length > size - TAIL_BYTES - head.capacity()) {
      throw new Damage("that claims %d bytes, and the file has %d", length & 0xffffffffL, size);
    }
    return size - TAIL_BYTES - length;
  }

  private DataException encrypted() {
    return new DataException(file + " is encrypted, which is not supported. Write a plain copy.");
  }
}
