package org.pybridge.internal.pipeline;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.Workspace;

/** Some rows, as a part for each field. It owns the buffers that were made for them. */
public final class Table implements AutoCloseable {
  private final List<Part> parts = new ArrayList<>();
  private final List<Buffer> buffers = new ArrayList<>();
  private final Workspace space;

  Table(Workspace space) {
    this.space = space;
  }

  public List<Part> parts() {
    return parts;
  }

  public long rows() {
    return parts.get(0).rows();
  }

  @Override
  public void close() {
    buffers.forEach(Buffer::close);
    buffers.clear();
  }

  ColumnBuilder builder() {
    return new ColumnBuilder(space);
  }

  /** Takes over a builder's memory. */
  Column finish(ColumnBuilder builder) {
    return builder.finishFor(buffers::add);
  }

  Buffer allocate(long bytes) {
    Buffer buffer = space.allocate(bytes);
    buffers.add(buffer);
    return buffer;
  }

  List<Form> forms() {
    return parts.stream().map(Part::form).toList();
  }

  /** Puts the parts in the order of these forms, which are theirs. */
  void reorder(List<Form> order) {
    Map<Form, Part> byForm = new HashMap<>();
    parts.forEach(part -> byForm.put(part.form(), part));
    for (int i = 0; i < order.size(); i++) {
      parts.set(i, byForm.get(order.get(i)));
    }
  }

  long bytes() {
    long bytes = 0;
    for (Part part : parts) {
      bytes += part.rows() * part.form().fixedBytes() + part.valueBytes();
    }
    return bytes;
  }
}
