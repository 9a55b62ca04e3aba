package org.pybridge.internal.pipeline;

import java.util.List;
import org.pybridge.Batch;
import org.pybridge.DType;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.pipeline.Part.Span;

/** Collects the rows of one batch after another, in buffers that the batch can take over. */
final class Joiner implements AutoCloseable {
  // For each part: its fixed bytes, and its values that vary. Either may be null.
  final ColumnBuilder[] fixed;
  final ColumnBuilder[] lists;

  /** Whoever adds to the builders counts the rows here. */
  long rows;

  private final List<Form> forms;
  private final Workspace space;
  private final long expected;

  /** How many values each part had in the last batch. */
  private final long[] counts;

  Joiner(List<Form> forms, int batchSize, Workspace space) {
    this.forms = forms;
    this.space = space;
    fixed = new ColumnBuilder[forms.size()];
    lists = new ColumnBuilder[forms.size()];
    counts = new long[forms.size()];
    long rowBytes = 0;
    for (int i = 0; i < fixed.length; i++) {
      Form form = forms.get(i);
      if (!form.varies() || form.fixedBytes() > 0) {
        fixed[i] = new ColumnBuilder(space).holdNumbers(DType.UINT8);
      }
      lists[i] = form.varies() ? form.lists(space) : null;
      rowBytes += form.fixedBytes() + (form.varies() ? Long.BYTES : 0);
    }
    // A batch_size beyond the limit may only mean "all the rows", so those are awaited first.
    expected = batchSize <= space.limit() / Math.max(rowBytes, 1) ? batchSize : 0;
  }

  /** Makes room for a batch. */
  void begin() {
    for (int i = 0; i < fixed.length; i++) {
      if (fixed[i] != null) {
        fixed[i].reserve(expected * forms.get(i).fixedBytes());
      }
      if (lists[i] != null) {
        long most = space.limit() / 8 / fixed.length / forms.get(i).width();
        lists[i].items().reserve(Math.min(counts[i] + counts[i] / 8, most));
        lists[i].reserve(expected);
      }
    }
  }

  void append(Table more) {
    for (int i = 0; i < fixed.length; i++) {
      Part part = more.parts().get(i);
      if (fixed[i] != null) {
        long bytes = part.rows() * part.form().fixedBytes();
        RawMemory.copy(part.fixed().address(), fixed[i].extend(bytes), bytes);
      }
      if (lists[i] != null) {
        for (long row = 0; row < part.rows(); row++) {
          lists[i].startList(part.start(row));
        }
        long to = lists[i].items().extend(part.start(part.rows()));
        RawMemory.copy(part.values().address(), to, part.valueBytes());
      }
    }
    rows += more.rows();
  }

  void finish(Batch batch) {
    try (Table table = new Table(space)) {
      for (int i = 0; i < fixed.length; i++) {
        Span own = fixed[i] == null ? Span.NONE : Span.of(table.take(fixed[i]));
        counts[i] = lists[i] == null ? 0 : lists[i].items().size();
        table.add(
            lists[i] == null
                ? Part.dense(forms.get(i), rows, own)
                : Part.varying(forms.get(i), own, table.take(lists[i])));
      }
      Output.addAll(table, batch);
    }
  }

  /** Drops the rows that no batch has taken. The next batch may begin. */
  @Override
  public void close() {
    rows = 0;
    for (ColumnBuilder[] builders : List.of(fixed, lists)) {
      for (ColumnBuilder builder : builders) {
        if (builder != null) {
          builder.close();
        }
      }
    }
  }
}
