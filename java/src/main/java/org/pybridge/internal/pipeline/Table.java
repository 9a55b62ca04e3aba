package org.pybridge.internal.pipeline;

import java.util.ArrayList;
import java.util.List;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.Workspace;

/** Some rows, as a part for each field. It owns the buffers that were made for them. */
public final class Table implements AutoCloseable {
  final Workspace space;
  private final List<Part> parts = new ArrayList<>();
  private final List<Buffer> buffers = new ArrayList<>();

  Table(Workspace space) {
    this.space = space;
  }

  public List<Part> parts() {
    return parts;
  }

  /** As {@link Part#column}, and also for lists of text. It is valid while the table is open. */
  public Column column(Part part) {
    return part.form().kind() == Form.Kind.TEXT_LISTS
        ? TextShaper.column(part, this)
        : part.column();
  }

  public long rows() {
    return parts.get(0).rows();
  }

  /** Of every byte of the rows, in their order. The order of the fields does not count. */
  public long hash() {
    long sum = 0;
    for (Part part : parts) {
      long hash = part.form().name().hashCode();
      for (long row = 0; row < part.rows(); row++) {
        hash = Permutation.derive(hash, part.hash(row));
      }
      sum += hash;
    }
    return sum;
  }

  @Override
  public void close() {
    buffers.forEach(Buffer::close);
    buffers.clear();
  }

  void add(Part part) {
    parts.add(part);
  }

  Buffer allocate(long bytes) {
    Buffer buffer = space.allocate(bytes);
    buffers.add(buffer);
    return buffer;
  }

  /** Takes over a builder's values. */
  Column take(ColumnBuilder builder) {
    return builder.finishFor(buffers::add);
  }

  List<Form> forms() {
    return parts.stream().map(Part::form).toList();
  }

  long bytes() {
    long bytes = 0;
    for (Part part : parts) {
      bytes += part.rows() * part.form().fixedBytes() + part.valueBytes();
    }
    return bytes;
  }
}
