package org.pybridge.internal.parquet;

import java.util.List;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.format.Type;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.parquet.schema.Type.Repetition;
import org.pybridge.internal.rows.Reading;

/**
 * One stored column of a file.
 *
 * @param path the names of the structs above it and its own, without those that only wrap a list
 * @param index its place among the file's leaves
 * @param length the bytes of a value, if they are of fixed length
 * @param present for each list, from the outermost: the definition level from which it is not null.
 *     One level higher it has an item
 * @param sizes for each list, the length that its type fixes, or -1
 * @param defined the definition level of an entry that has a value
 */
record Leaf(
    List<String> path,
    int index,
    ValueType type,
    Type physical,
    int length,
    List<Integer> present,
    List<Integer> sizes,
    int defined) {

  String name() {
    return String.join(".", path);
  }

  Leaf readBy(Reading reading) {
    return new Leaf(path, index, type.readBy(reading), physical, length, present, sizes, defined);
  }

  /** How many lists it is in, and so the highest repetition level. */
  int depth() {
    return present.size();
  }

  /** The leaf as parquet-java's decoders take it. */
  ColumnDescriptor descriptor() {
    PrimitiveTypeName stored =
        physical == Type.BYTE_ARRAY
            ? PrimitiveTypeName.BINARY
            : PrimitiveTypeName.valueOf(physical.name());
    PrimitiveType primitive = new PrimitiveType(Repetition.OPTIONAL, stored, length, name());
    return new ColumnDescriptor(path.toArray(String[]::new), primitive, depth(), defined);
  }
}
