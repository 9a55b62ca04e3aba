package org.pybridge.internal.parquet;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.pybridge.internal.buckets.ReadAhead;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.files.Holds;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.files.InputFile.Range;
import org.pybridge.internal.footer.ParquetFile.ChunkBytes;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.parquet.PageMarks.Mark;
import org.pybridge.internal.parquet.Pages.Page;
import org.pybridge.internal.parquet.ParquetFiles.Group;
import org.pybridge.internal.schema.Choice;

/** One worker's reader of the chosen columns: where the row groups have them, and the way there. */
final class RowGroups extends ReadAhead {
  /** A dictionary and a page, at the sizes that writers have by default. */
  private static final long FIRST_PAGES = 2 << 20;

  private final List<Group> groups;
  private final Choice choice;

  /** What the pages have shown of each choice, for all workers. */
  private final Map<Choice, Long> openBytes;

  private final Holds<SharedLeaf.Key, SharedLeaf> shared = new Holds<>(unused -> {});

  RowGroups(List<Group> groups, Choice choice, Map<Choice, Long> openBytes, Workspace space) {
    super(space);
    this.groups = groups;
    this.choice = choice;
    this.openBytes = openBytes;
  }

  @Override
  public ChunkReader open(int split, long row) throws IOException {
    try {
      return new GroupReader(groups.get(split), openFile(split, row), row, choice, shared, space);
    } catch (IOException e) {
      throw GroupReader.changed(e);
    }
  }

  @Override
  public long rowBytes() {
    return GroupSizes.ofRow(groups, choice);
  }

  @Override
  public long openBytes() throws IOException {
    if (!openBytes.containsKey(choice)) {
      openBytes.put(choice, GroupSizes.ofReader(groups, choice, this));
    }
    return openBytes.get(choice);
  }

  @Override
  protected InputFile file(int split) {
    return groups.get(split).file().file;
  }

  @Override
  protected List<Range> extents(int split) {
    Group group = groups.get(split);
    return leaves(group).stream()
        .map(group::extent)
        .map(extent -> new Range(extent.start(), extent.end()))
        .toList();
  }

  /** Only its header says where a page ends, so a row is found from the last page that is known. */
  @Override
  protected List<Range> start(int split, long row) {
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
