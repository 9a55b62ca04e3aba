package org.pybridge.internal.arrow;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.files.Damage;

/**
 * One column as the stage sees it: a field of a schema, or one member of a struct within it. The
 * members of a list of structs are lists, and so are a map's keys and values.
 *
 * @param chain the schema's field, and each child on the way in. An encoded field has the type of
 *     its values, as in a file
 * @param path the place of each among its parent's children, and of the first in the schema
 */
public record ArrowLeaf(List<Field> chain, List<Integer> path) {
  /**
   * The leaves of the field at some place in a schema. Those of unreadable types are among them.
   */
  public static List<ArrowLeaf> of(Field field, int place) {
    List<ArrowLeaf> leaves = new ArrayList<>();
    new ArrowLeaf(List.of(field), List.of(place)).collect(leaves);
    return leaves;
  }

  /** Throws {@link DataException} if it cannot be read. */
  public ArrayType type() {
    if (layout() == null) {
      throw unsupported();
    }
    return ArrayType.of(chain);
  }

  /** Null if it cannot be read. */
  public ArrayLayout layout() {
    return Extension.isRefused(last()) ? null : ArrayLayout.of(chain);
  }

  /** The names of the structs above it, and its own. A map's members are named by their places. */
  public List<String> names() {
    List<String> names = new ArrayList<>(List.of(chain.get(0).getName()));
    for (int i = 1; i < chain.size(); i++) {
      if (chain.get(i - 1).getType() instanceof ArrowType.Struct) {
        boolean entry =
            i > 1 && chain.get(i - 2).getType() instanceof ArrowType.Map && path.get(i) < 2;
        names.add(!entry ? chain.get(i).getName() : path.get(i) == 0 ? "key" : "value");
      }
    }
    return names;
  }

  public String name() {
    return String.join(".", names());
  }

  /** Its column's type as the schema spells it. */
  public String spelling() {
    String extension = Extension.nameOf(chain.get(0));
    return (extension.isEmpty() ? "" : extension + ", stored as ") + chain.get(0);
  }

  public Field last() {
    return chain.get(chain.size() - 1);
  }

  public DataException unsupported() {

    return new DataException(
        row ->
            "has an unsupported type (%s). Leave it out, or cast it to numbers, text or lists of numbers."
                .formatted(spelling()));
  }

  private void collect(List<ArrowLeaf> leaves) {
    Field field = last();
    List<Field> children = field.getChildren();
    boolean struct = field.getType() instanceof ArrowType.Struct;
    boolean list =
        switch (field.getType().getTypeID()) {
          case List, LargeList, FixedSizeList, Map -> true;
          default -> false;
        };
    if (list && children.size() != 1) {
      throw new Damage("the schema has the impossible type " + field);
    } else if (!(list || struct)
        || children.isEmpty()
        || field.getDictionary() != null
        || Extension.isRefused(field)) {
      leaves.add(this);
      return;
    }
    for (int i = 0; i < children.size(); i++) {

      new ArrowLeaf(plus(chain, children.get(i)), plus(path, i)).collect(leaves);
    }
  }

  private static <T> List<T> plus(List<T> list, T item) {
    List<T> longer = new ArrayList<>(list);
    longer.add(item);
    return longer;
  }
}
