package org.pybridge.internal.arrow;

import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * One column as the stage sees it: a field of a schema, or one member of a struct within it. The
 * members of a list of structs are lists, and so are a map's keys and values.
 *
 * @param name with a dot before each member's
 * @param chain the schema's field, and each child on the way in. An encoded field has the type of
 *     its values, as in a file
 * @param path the place of each among its parent's children, and of the first in the schema
 */
public record Leaf(String name, List<Field> chain, List<Integer> path) {
  /**
   * The leaves of the field at some place in a schema. Those of unreadable types are among them.
   */
  public static List<Leaf> of(Field field, int place) {
    List<Leaf> leaves = new ArrayList<>();
    new Leaf(field.getName(), List.of(field), List.of(place)).collect(leaves);
    return leaves;
  }

  /** Throws {@link Flaw} if it cannot be read. */
  public ValueType type() {
    if (layout() == null) {
      throw unsupported();
    }
    return ValueType.of(chain);
  }

  /** Null if it cannot be read. */
  public Layout layout() {
    return Extension.isVariableTensor(last()) ? null : Layout.of(chain);
  }

  /**
   * Whether it has Arrow's type of nothing but nulls, which a writer infers when it sees no value.
   */
  public boolean isUntyped() {
    return last().getType() instanceof ArrowType.Null
        && chain.stream().filter(field -> !(field.getType() instanceof ArrowType.Struct)).count()
            == 1;
  }

  public Field last() {
    return chain.get(chain.size() - 1);
  }

  public Flaw unsupported() {
    Field field = chain.get(0);
    String extension = Extension.nameOf(field);
    return Flaw.of(
        row ->
            "has an unsupported type (%s%s). Leave it out, or cast it to numbers, text or lists of numbers."
                .formatted(extension.isEmpty() ? "" : extension + ", stored as ", field));
  }

  private void collect(List<Leaf> leaves) {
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
        || Extension.isVariableTensor(field)) {
      leaves.add(this);
      return;
    }
    for (int i = 0; i < children.size(); i++) {
      String inner = struct ? name + "." + children.get(i).getName() : name;
      new Leaf(inner, plus(chain, children.get(i)), plus(path, i)).collect(leaves);
    }
  }

  private static <T> List<T> plus(List<T> list, T item) {
    List<T> longer = new ArrayList<>(list);
    longer.add(item);
    return longer;
  }
}
