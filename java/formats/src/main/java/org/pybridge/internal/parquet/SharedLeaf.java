package org.pybridge.internal.parquet;

import org.pybridge.internal.files.Holds;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.parquet.Pages.Loaded;
import org.pybridge.internal.parquet.ParquetFiles.Group;

/**
 * What a worker's readers of one leaf in one row group share, each by where in the file it starts.
 * A dictionary's numbers may stand for those that {@code values} keeps, so that is shared too.
 */
record SharedLeaf(
    LeafValues values, Holds<Long, DictionaryPage> dictionary, Holds<Long, Loaded> pages) {
  record Key(Group group, ParquetLeaf leaf, boolean digits) {}

  SharedLeaf(Key key) {
    this(
        new LeafValues(key.leaf, key.digits),
        new Holds<>(DictionaryPage::close),
        new Holds<>(Loaded::close));
  }
}
