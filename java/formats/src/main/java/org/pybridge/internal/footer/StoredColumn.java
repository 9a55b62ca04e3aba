package org.pybridge.internal.footer;

import java.util.List;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.schema.FileSchema;

/**
 * The leaves that one column is read from: its own, or the four of one of MLlib's vectors.
 *
 * @param part null unless they are a vector's
 */
public record StoredColumn(List<ParquetLeaf> leaves, VectorPart part) {
  /** All of a vector's elements, or the vector as it would be stored if it were sparse. */
  public enum VectorPart {
    ELEMENTS,
    INDICES,
    VALUES
  }

  private static final List<String> VECTOR =
      List.of("type int8", "size int32", "indices list<int32>", "values list<float64>");

  static FileSchema<StoredColumn> schemaOf(List<ParquetLeaf> leaves, String labels) {
    FileSchema<StoredColumn> schema = new FileSchema<>(labels);
    for (int i = 0; i < leaves.size(); i++) {
      List<ParquetLeaf> four = leaves.subList(i, Math.min(i + VECTOR.size(), leaves.size()));
      if (isVector(four)) {
        addVector(four, schema);
        i += four.size() - 1;
      } else {
        add(leaves.get(i), true, schema);
      }
    }
    return schema;
  }

  private static void add(ParquetLeaf leaf, boolean implied, FileSchema<StoredColumn> schema) {
    schema.add(leaf.path(), leaf.column(), new StoredColumn(List.of(leaf), null), implied);
  }

  private static void addVector(List<ParquetLeaf> four, FileSchema<StoredColumn> schema) {
    ParquetLeaf indices = four.get(2);
    ParquetLeaf values = four.get(3);
    schema.add(
        parentOf(values), values.column(), new StoredColumn(four, VectorPart.ELEMENTS), true);
    add(four.get(0), false, schema);
    add(four.get(1), false, schema);
    schema.add(indices.path(), indices.column(), new StoredColumn(four, VectorPart.INDICES), false);
    schema.add(values.path(), values.column(), new StoredColumn(four, VectorPart.VALUES), false);
  }

  /** By its members, since a copy that another library wrote has lost Spark's notes. */
  private static boolean isVector(List<ParquetLeaf> four) {
    ParquetLeaf first = four.get(0);
    if (four.size() < VECTOR.size()
        || first.type().kind() != Element.Kind.INT8
        || first.path().size() < 2) {
      return false;
    }
    for (int i = 0; i < four.size(); i++) {
      ParquetLeaf leaf = four.get(i);
      List<Integer> sizes = leaf.column().sizes();
      ColumnType own =
          new ColumnType(
              leaf.type(), sizes.subList(Math.min(first.depth(), sizes.size()), sizes.size()), "");
      if (!parentOf(leaf).equals(parentOf(first))
          || !VECTOR.get(i).equals(leaf.path().get(first.path().size() - 1) + " " + own)) {
        return false;
      }
    }
    return true;
  }

  private static List<String> parentOf(ParquetLeaf leaf) {
    return leaf.path().subList(0, leaf.path().size() - 1);
  }
}
