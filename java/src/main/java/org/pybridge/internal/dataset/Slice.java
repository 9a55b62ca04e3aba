package org.pybridge.internal.dataset;

import java.util.stream.Stream;

/**
 * Some consecutive rows of a counted dataset, in its stored order. It has the same splits. A bound
 * beyond the last row means the end.
 */
@SuppressWarnings("try")
record Slice(Dataset parent, long start, long stop) implements Dataset {
  @Override
  public Traits traits() {
    return parent.traits();
  }

  @Override
  public long[] splits() {
    long[] sizes = parent.splits().clone();
    long first = 0;
    for (int i = 0; i < sizes.length; i++) {
      long end = first + sizes[i];
      sizes[i] = Math.max(Math.min(end, stop) - Math.max(first, start), 0);
      first = end;
    }
    return sizes;
  }

  @Override
  public long origin() {
    return parent.origin() + start;
  }

  @Override
  public Dataset stored() {
    return parent.stored();
  }

  @Override
  public Schema schema() {
    return parent.schema();
  }

  @Override
  public long identity() {
    return parent.identity();
  }

  @Override
  public boolean opensWhole() {
    return parent.opensWhole();
  }

  @Override
  public int batchRows() {
    return parent.batchRows();
  }

  @Override
  public Reader reader(Scan scan) throws Exception {
    long[] before = Planner.startsOf(parent.splits());
    // A null in a row that is left out is no fault.
    Reader whole = parent.reader(scan.ofSomeRows());
    return new Reader() {
      @Override
      public ChunkReader open(int split, long row) throws Exception {
        return whole.open(split, stored(split, row));
      }

      @Override
      public void expect(Stream<Opening> openings, int places) {
        whole.expect(openings.map(this::stored), places);
      }

      private Opening stored(Opening own) {
        return new Opening(own.split(), stored(own.split(), own.row()), own.whole());
      }

      private long stored(int split, long row) {
        return row + Math.max(start - before[split], 0);
      }

      @Override
      public ChunkReader gather(RowSteps steps) {
        return whole.gather(steps.shift(start));
      }

      @Override
      public long rowBytes() throws Exception {
        return whole.rowBytes();
      }

      @Override
      public long openBytes() throws Exception {
        return whole.openBytes();
      }

      @Override
      public void close() throws Exception {
        whole.close();
      }
    };
  }
}
