package org.pybridge.internal.footer;

import static org.apache.parquet.format.FieldRepetitionType.OPTIONAL;
import static org.apache.parquet.format.FieldRepetitionType.REPEATED;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.parquet.format.ConvertedType;
import org.apache.parquet.format.LogicalType;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.Type;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.schema.FileSchema;

/** Finds the leaves of a footer's schema, by the format's rules for lists, old and new. */
final class Leaves {
  private static final int DEEPEST = 100;

  /** What a node is to the list or map above it. Only a field adds its name to the path. */
  private enum Role {
    FIELD,
    /** The repeated group around a list's item. */
    WRAPPER,
    ITEM,
    /** The repeated group of a map, whose members are named by their places. */
    ENTRY
  }

  private final List<SchemaElement> elements;
  private final List<ParquetLeaf> leaves = new ArrayList<>();
  private int next = 1;

  private Leaves(List<SchemaElement> elements) {
    this.elements = elements;
  }

  /** The elements are a tree, depth first. */
  static List<ParquetLeaf> of(List<SchemaElement> elements) {
    Leaves walk = new Leaves(elements);
    for (int i = 0; i < elements.get(0).num_children; i++) {
      walk.visit(Role.FIELD, null, List.of(), List.of(), 0, 0);
    }
    if (walk.next != elements.size()) {
      throw DataException.corrupt("the schema has nodes that belong to no column");
    }
    return walk.leaves;
  }

  /** {@code name} takes the place of the node's own, unless it is null. */
  private void visit(
      Role role, String name, List<String> above, List<Integer> lists, int level, int depth) {
    if (next == elements.size() || depth > DEEPEST) {
      throw DataException.corrupt("the schema is cut short, or more than %d deep", DEEPEST);
    }
    SchemaElement node = elements.get(next++);
    if (node.repetition_type == null) {
      throw DataException.corrupt("the schema does not say whether \"%s\" is optional", node.name);
    }
    List<String> path = role == Role.FIELD ? append(above, name == null ? node.name : name) : above;
    List<Integer> present = node.repetition_type == REPEATED ? append(lists, level) : lists;
    int defined =
        level + (node.repetition_type == REPEATED || node.repetition_type == OPTIONAL ? 1 : 0);
    if (node.num_children == 0 && node.isSetType()) {
      int length = node.type == Type.FIXED_LEN_BYTE_ARRAY ? node.type_length : 0;
      if (length < 0) {
        throw DataException.corrupt("the values of \"%s\" have %d bytes", node.name, length);
      }
      List<Integer> sizes = Collections.nCopies(present.size(), ColumnType.ANY);
      ColumnType type = new ColumnType(new LeafTypes(node).type(), sizes, "");
      leaves.add(
          new ParquetLeaf(
              path, leaves.size(), type, node.type, length, present, defined, Long.MIN_VALUE));
    }
    int first = leaves.size();
    Role inner =
        role == Role.WRAPPER ? Role.ITEM : role == Role.ENTRY ? Role.FIELD : roleBelow(node);
    for (int i = 0; i < node.num_children; i++) {
      String member = role != Role.ENTRY || i > 1 ? null : i == 0 ? "key" : "value";
      visit(inner, member, path, present, defined, depth + 1);
    }
    LogicalType logical = node.num_children > 0 ? node.logicalType : null;
    if (logical != null && (logical.getSetField() == null || logical.isSetVARIANT())) {
      Element refused =
          FileSchema.unsupported(
              logical.isSetVARIANT() ? "part of a VARIANT" : "part of an unknown logical type");
      leaves.subList(first, leaves.size()).replaceAll(leaf -> leaf.as(refused));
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
    return map ? Role.ENTRY : Role.FIELD;
  }

  static <T> List<T> append(List<T> list, T item) {
    List<T> longer = new ArrayList<>(list);
    longer.add(item);
    return List.copyOf(longer);
  }
}
