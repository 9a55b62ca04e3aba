package org.pybridge.internal.footer;

import java.util.List;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.format.Type;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.parquet.schema.Type.Repetition;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;

/**
 * One stored column of a file.
 *
 * @param path the names of the structs above it and its own, without those that only wrap a list
 * @param index its place among the file's leaves
 * @param length the bytes of a value, if they are of fixed length
 * @param present for each list, from the outermost: the definition level from which it is not null.
 *     One level higher it has an item
 * @param defined the definition level of an entry that has a value
 * @param earliest values below this are of another calendar
 */
public record ParquetLeaf(
    List<String> path,
    int index,
    ColumnType column,
    Type physical,
    int length,
    List<Integer> present,
    int defined,
    long earliest) {

  public String name() {
    return String.join(".", path);
  }

  public Element type() {
    return column.element();
  }

  public ParquetLeaf as(Element element) {
    return as(column.withElement(element), earliest);
  }

  ParquetLeaf as(ColumnType type, long first) {
    return new ParquetLeaf(path, index, type, physical, length, present, defined, first);
  }

  /** How many lists it is in, and so the highest repetition level. */
  public int depth() {
    return present.size();
  }

  /** The leaf as parquet-java's decoders take it. */
  public ColumnDescriptor descriptor() {
    PrimitiveTypeName stored =
        physical == Type.BYTE_ARRAY
            ? PrimitiveTypeName.BINARY
            : PrimitiveTypeName.valueOf(physical.name());
    PrimitiveType primitive = new PrimitiveType(Repetition.OPTIONAL, stored, length, name());
    return new ColumnDescriptor(path.toArray(String[]::new), primitive, depth(), defined);
  }
}
