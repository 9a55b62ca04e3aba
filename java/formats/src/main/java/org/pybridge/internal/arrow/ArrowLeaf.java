package org.pybridge.internal.arrow;

import java.util.List;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;

/**
 * One column: a field of a schema, or one member of a struct within it. The members of a list of
 * structs are lists, and so are a map's keys and values.
 *
 * @param path the names of the structs above it, and its own
 * @param layout of its outermost array
 * @param dictionary the id of its values' dictionary, or null
 * @param fault why it cannot be read, as what follows its title; or null
 */
public record ArrowLeaf(List<String> path, ArrayLayout layout, Long dictionary, String fault) {
  ColumnType type() {
    return fault == null ? layout.type() : ColumnType.of(Element.refused(fault));
  }

  ArrowLeaf in(ArrayLayout outer) {
    return new ArrowLeaf(path, outer, dictionary, fault);
  }

  ArrowLeaf refused(String why) {
    return new ArrowLeaf(path, layout, dictionary, why);
  }
}
