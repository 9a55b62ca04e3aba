package org.pybridge.internal.parquet;

import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import org.apache.parquet.format.Encoding;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.footer.ParquetFile.ChunkBytes;
import org.pybridge.internal.parquet.Pages.Page;
import org.pybridge.internal.parquet.ParquetFiles.Group;
import org.pybridge.internal.schema.Choice;
import org.pybridge.internal.schema.Choice.Input;
import org.pybridge.internal.schema.RowBytes;

/** Estimates from the metadata of the chosen columns, which depend on nothing but the files. */
final class GroupSizes {
  private static final int SAMPLE = 16;

  private GroupSizes() {}

  static long ofRow(List<Group> groups, Choice choice) {
    RowBytes estimate = new RowBytes(choice);
    long rows = 0;
    for (Group group : RowBytes.sample(groups, SAMPLE)) {
      rows += group.rows();
      for (Input input : choice.inputs) {
        extentsOf(group, input).forEach(one -> estimate.add(input, one.entries(), one.unpacked()));
      }
    }
    return estimate.mean(rows);
  }

  /** The pages and dictionaries that a reader of the longest row group holds, on average. */
  static long ofReader(List<Group> groups, Choice choice, RowGroups files) throws IOException {
    Group group = groups.stream().max(Comparator.comparingLong(Group::rows)).orElseThrow();
    int split = groups.indexOf(group);
    double bytes = 0;
    try (InputFile.Handle handle = files.probe(split, files.extents(split))) {
      for (Input input : choice.inputs) {
        try {
          for (ChunkBytes extent : extentsOf(group, input)) {
            bytes += held(new Pages(handle, extent, new Workspace()));
          }
        } catch (IOException | RuntimeException | StackOverflowError e) {
          throw group.failure(input, e);
        }
      }
    } catch (IOException e) {
      throw GroupReader.changed(e);
    }
    return (long) bytes;
  }

  private static double held(Pages pages) throws IOException {
    double bytes = 0;
    for (Page page; (page = pages.next()) != null; ) {
      boolean coded =
          page.encoding() == Encoding.RLE_DICTIONARY
              || page.encoding() == Encoding.PLAIN_DICTIONARY;
      long dictionary = coded ? pages.dictionary().header().uncompressed_page_size : 0;
      double part = page.entries() / (double) pages.extent.entries();
      bytes += part * (double) (page.header().uncompressed_page_size + dictionary);
    }
    return bytes;
  }

  private static List<ChunkBytes> extentsOf(Group group, Input input) {
    return group.leaves(input).stream().map(group::extent).toList();
  }
}
