package org.pybridge.internal.parquet;

import java.util.ArrayList;
import java.util.List;
import org.pybridge.internal.buckets.ReadAhead;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.files.InputFile.Range;
import org.pybridge.internal.footer.ParquetFile.ChunkBytes;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.parquet.PageMarks.Mark;
import org.pybridge.internal.parquet.Pages.Page;
import org.pybridge.internal.parquet.ParquetFiles.Group;
import org.pybridge.internal.schema.Choice;

/** Where in their files the row groups have the chosen columns. */
record GroupBytes(List<Group> groups, Choice choice) implements ReadAhead.Locator {
  /** A dictionary and a page, at the sizes that writers have by default. */
  private static final long FIRST_PAGES = 2 << 20;

  @Override
  public InputFile file(int split) {
    return groups.get(split).file().file;
  }

  @Override
  public List<Range> extents(int split) {
    Group group = groups.get(split);
    return leaves(group).stream()
        .map(group::extent)
        .map(extent -> new Range(extent.start(), extent.end()))
        .toList();
  }

  /** Only its header says where a page ends, so a row is found from the last page that is known. */
  @Override
  public List<Range> start(int split, long row) {
    Group group = groups.get(split);
    List<Range> ranges = new ArrayList<>();
    for (ParquetLeaf leaf : leaves(group)) {
      ChunkBytes extent = group.extent(leaf);
      Mark known = new PageMarks(file(split), extent, leaf.depth()).find(row);
      if (known != null && row < known.after().rows()) {
        ranges.add(new Range(known.before().position(), known.after().position()));
      } else {
        double before = (double) row / (double) group.rows();
        long guess = extent.start() + (long) (before * (double) (extent.end() - extent.start()));
        long from = known == null ? extent.start() : known.after().position();
        ranges.add(new Range(from, Math.min(Math.max(guess, from) + FIRST_PAGES, extent.end())));
      }
      Page dictionary = known == null ? null : known.after().dictionary();
      if (dictionary != null) {
        long start = dictionary.start();
        ranges.add(new Range(start, start + dictionary.header().compressed_page_size));
      }
    }
    return ranges;
  }

  private List<ParquetLeaf> leaves(Group group) {
    return choice.inputs.stream().flatMap(input -> group.leaves(input).stream()).toList();
  }
}
