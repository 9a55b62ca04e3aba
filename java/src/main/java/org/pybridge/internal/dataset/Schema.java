package org.pybridge.internal.dataset;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.pybridge.internal.column.ColumnType;

/**
 * The columns of a dataset.
 *
 * @param types every column that a field may name, in order. One that cannot be read has a refused
 *     element, which says why
 * @param onRequest those that a loader with no {@code fields} leaves out
 */
public record Schema(Map<String, ColumnType> types, Set<String> onRequest) {
  /** The columns that a loader with no {@code fields} gives. */
  public List<String> implied() {
    return types.keySet().stream().filter(name -> !onRequest.contains(name)).toList();
  }
}
