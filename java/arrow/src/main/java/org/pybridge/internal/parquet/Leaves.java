package org.pybridge.internal.parquet;

import static org.apache.parquet.format.FieldRepetitionType.OPTIONAL;
import static org.apache.parquet.format.FieldRepetitionType.REPEATED;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.parquet.format.ConvertedType;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.Type;

/** Finds the leaves of a footer's schema, by the format's rules for lists, old and new. */
final class Leaves {
  private static final int DEEPEST = 100;

  /** What a node is to the list or map above it. Only a field adds its name to the path. */
  private enum Role {
    FIELD,
    /** The repeated group around a list's item. */
    WRAPPER,
    ITEM
  }

  private final List<SchemaElement> elements;
  private final List<Leaf> leaves = new ArrayList<>();
  private int next = 1;

  private Leaves(List<SchemaElement> elements) {
    this.elements = elements;
  }

  /** The elements are a tree, depth first. */
  static List<Leaf> of(List<SchemaElement> elements) {
    Leaves walk = new Leaves(elements);
    for (int i = 0; i < elements.get(0).num_children; i++) {
      walk.visit(Role.FIELD, List.of(), List.of(), 0, 0);
    }
    if (walk.next != elements.size()) {
      throw new Damage("the schema has nodes that belong to no column");
    }
    return walk.leaves;
  }

  private void visit(Role role, List<String> above, List<Integer> lists, int level, int depth) {
    if (next == elements.size() || depth > DEEPEST) {
      throw new Damage("the schema is cut short, or more than %d deep", DEEPEST);
    }
    SchemaElement node = elements.get(next++);
    if (node.repetition_type == null) {
      throw new Damage("the schema does not say whether \"%s\" is optional", node.name);
    }
    List<String> path = role == Role.FIELD ? append(above, node.name) : above;
    List<Integer> present = node.repetition_type == REPEATED ? append(lists, level) : lists;
    int defined =
        level + (node.repetition_type == REPEATED || node.repetition_type == OPTIONAL ? 1 : 0);
    if (node.num_children == 0 && node.isSetType()) {
      int length = node.type == Type.FIXED_LEN_BYTE_ARRAY ? node.type_length : 0;
      if (length < 0) {
        throw new Damage("the values of \"%s\" have %d bytes", node.name, length);
      }
      List<Integer> sizes = Collections.nCopies(present.size(), -1);
      ValueType type = ValueType.of(node);
      leaves.add(new Leaf(path, leaves.size(), type, node.type, length, present, sizes, defined));
    }
    Role inner = role == Role.WRAPPER ? Role.ITEM : roleBelow(node);
    for (int i = 0; i < node.num_children; i++) {
      visit(inner, path, present, defined, depth + 1);
    }
  }

  private Role roleBelow(SchemaElement node) {
    if (node.num_children != 1
        || next == elements.size()
        || elements.get(next).repetition_type != REPEATED) {
      return Role.FIELD;
    }
    SchemaElement child = elements.get(next);
    if (node.converted_type == ConvertedType.LIST
        || (node.isSetLogicalType() && node.logicalType.isSetLIST())) {
      boolean wraps =
          child.num_children == 1
              && next + 1 < elements.size()
              && elements.get(next + 1).repetition_type != REPEATED
              && !child.name.equals("array")
              && !child.name.equals(node.name + "_tuple");
      return wraps ? Role.WRAPPER : Role.ITEM;
    }
    boolean map =
        node.converted_type == ConvertedType.MAP
            || node.converted_type == ConvertedType.MAP_KEY_VALUE
            || (node.isSetLogicalType() && node.logicalType.isSetMAP());
    return map ? Role.ITEM : Role.FIELD;
  }

  static <T> List<T> append(List<T> list, T item) {
    List<T> longer = new ArrayList<>(list);
    longer.add(item);
    return List.copyOf(longer);
  }
}
