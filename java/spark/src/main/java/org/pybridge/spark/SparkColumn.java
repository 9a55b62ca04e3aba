package org.pybridge.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;
import org.pybridge.DType;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;

/**
 * A column as pybridge names it: one of the DataFrame's, a struct's member, or a part of a vector
 * or a map.
 *
 * @param path the steps to its value, from the row through each struct
 * @param part null unless it is such a part
 */
record SparkColumn(String name, List<Step> path, DataType sparkType, Part part)
    implements Serializable {
  /** A place in a row or a struct that has {@code width} of them. */
  record Step(int ordinal, int width) implements Serializable {}

  /** Of a map, or of a vector as it would be stored if it were sparse. */
  enum Part {
    KEYS,
    INDICES,
    VALUES
  }

  /** The types whose values Spark stores as a tensor does. */
  private static final Map<DataType, Element> PLAIN =
      Map.of(
          DataTypes.BooleanType, Element.of(DType.BOOL),
          DataTypes.ByteType, Element.of(DType.INT8),
          DataTypes.ShortType, Element.of(DType.INT16),
          DataTypes.IntegerType, Element.of(DType.INT32),
          DataTypes.LongType, Element.of(DType.INT64),
          DataTypes.FloatType, Element.of(DType.FLOAT32),
          DataTypes.DoubleType, Element.of(DType.FLOAT64),
          DataTypes.DateType, Element.DATE,
          DataTypes.TimestampType, Element.INSTANT,
          DataTypes.TimestampNTZType, Element.TIMESTAMP);

  /** All of a struct's, in order. Those of unsupported types are among them. */
  static List<SparkColumn> allOf(StructType struct, String prefix, List<Step> above) {
    List<SparkColumn> all = new ArrayList<>();
    StructField[] members = struct.fields();
    for (int i = 0; i < members.length; i++) {
      String name = prefix + members[i].name();
      DataType type = members[i].dataType();
      List<Step> path = new ArrayList<>(above);
      path.add(new Step(i, members.length));
      if (type instanceof StructType inner && inner.fields().length > 0) {
        all.addAll(allOf(inner, name + ".", path));
        continue;
      } else if (type instanceof MapType) {
        all.add(new SparkColumn(name + ".key", path, type, Part.KEYS));
        all.add(new SparkColumn(name + ".value", path, type, Part.VALUES));
        continue;
      }
      all.add(new SparkColumn(name, path, type, null));
      if (isVector(type)) {
        all.add(new SparkColumn(name + ".indices", path, type, Part.INDICES));
        all.add(new SparkColumn(name + ".values", path, type, Part.VALUES));
      }
    }
    return all;
  }

  /** Its place in a row. */
  int ordinal() {
    return path.get(0).ordinal();
  }

  /** Whether it is written if no field names it. */
  boolean isImplied() {
    return part == null || sparkType instanceof MapType;
  }

  /** Whether its value is a word of the row itself. */
  boolean isPlain() {
    return path.size() == 1 && PLAIN.containsKey(sparkType);
  }

  /** What it is written as if no field shapes it. Throws if there is nothing. */
  ColumnType type() {
    return typeOf(valueType());
  }

  /** Whether its innermost values are binary, which {@link #type} gives as lists of bytes. */
  boolean isBinary() {
    DataType inner = valueType();
    while (inner instanceof ArrayType array) {
      inner = array.elementType();
    }
    return inner instanceof BinaryType;
  }

  private DataType valueType() {
    return sparkType instanceof MapType map
        ? DataTypes.createArrayType(part == Part.KEYS ? map.keyType() : map.valueType())
        : sparkType;
  }

  private ColumnType typeOf(DataType inner) {
    if (inner instanceof ArrayType array) {
      return typeOf(array.elementType()).inLists(ColumnType.ANY, "");
    } else if (isVector(inner) || inner instanceof BinaryType) {
      DType ofVector = part == Part.INDICES ? DType.INT32 : DType.FLOAT64;
      Element items = Element.of(isVector(inner) ? ofVector : DType.UINT8);
      return ColumnType.of(items).inLists(ColumnType.ANY, "");
    } else if (inner instanceof StringType) {
      return ColumnType.of(Element.TEXT);
    } else if (inner instanceof DecimalType decimal) {
      return ColumnType.of(Element.decimal(decimal.scale()));
    } else if (PLAIN.containsKey(inner)) {
      return ColumnType.of(PLAIN.get(inner));
    }
    String remedy = "Cast it to numbers, a string or an array of those";
    if (inner instanceof StructType struct && struct.fields().length > 0) {
      String array =
          sparkType instanceof MapType
              ? "%s(%s)"
                  .formatted(
                      part == Part.KEYS ? "map_keys" : "map_values",
                      name.substring(0, name.lastIndexOf('.')))
              : name;
      remedy = "Select its members as arrays, such as " + array + "." + struct.fields()[0].name();
    }
    throw Errors.data(
        "The column \"%s\" has the type %s, for which there is no tensor. %s, or leave the column out."
            .formatted(name, sparkType.simpleString(), remedy));
  }

  /** By name, since MLlib may not be on the class path. Its two packages store vectors alike. */
  private static boolean isVector(DataType type) {
    return type instanceof UserDefinedType<?> own
        && own.userClass() != null // As it is for a type that Python defines.
        && own.userClass().getName().matches("org\\.apache\\.spark\\.ml(lib)?\\.linalg\\.Vector");
  }
}
