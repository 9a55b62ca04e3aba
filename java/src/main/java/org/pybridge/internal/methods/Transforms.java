package org.pybridge.internal.methods;

import java.util.LinkedHashMap;
import java.util.Map;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.RowMethod;
import org.pybridge.internal.dataset.Traits;

/** What Python's {@code Source} can do to a dataset. Each result leaves its parent open. */
public final class Transforms {
  private Transforms() {}

  /** Those of a dataset after a map or a filter. */
  public static Traits traits(Traits parent, RowMethod method) {
    return method.drops()
        ? new Traits(Traits.Reads.REPLAY, parent.sharing(), parent.batched())
        : parent;
  }

  public static Dataset apply(Dataset parent, RowMethod.Call call) {
    throw new UnsupportedOperationException();
  }

  /** Throws unless a dataset with these traits can be sliced. A slice has the same. */
  public static void requireCounted(Traits traits) {
    if (!traits.counted()) {
      throw new IllegalArgumentException(
          "slice needs counted rows, and this source's are known only once they are read. Slice"
              + " before a filter, or select the rows in the query or the source itself.");
    }
  }

  /** {@code stop} is -1 for the end. */
  public static Dataset slice(Dataset parent, long start, long stop) {
    requireCounted(parent.traits());
    return parent.slice(start, stop < 0 ? Long.MAX_VALUE : stop);
  }

  /** Each column's type, as text. Unless the dataset knows them, it reads some rows. */
  public static Map<String, String> schema(Dataset dataset, String label) throws Exception {
    Map<String, String> columns = new LinkedHashMap<>();
    dataset.schema().types().forEach((name, type) -> columns.put(name, type.toString()));
    return columns;
  }
}
