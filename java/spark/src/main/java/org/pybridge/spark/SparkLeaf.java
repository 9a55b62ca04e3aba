package org.pybridge.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.ByteType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.IntegerType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.ShortType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.sql.types.UserDefinedType;
import org.pybridge.DType;
import org.pybridge.internal.dataset.Reading;
import org.pybridge.internal.ipcwriter.ArrowType;
import org.pybridge.internal.ipcwriter.ArrowType.Kind;

/**
 * A column as pybridge names it: one of the DataFrame's, a struct's member, or a vector's part.
 *
 * @param path the steps to its value, from the row through each struct
 * @param part null unless it is one part of a vector
 * @param decimals the usual dtype of its decimals, or null if it has none
 */
record SparkLeaf(Reading reading, List<Step> path, DataType type, VectorPart part, DType decimals)
    implements Serializable {
  /** A place in a row or a struct that has {@code width} of them. */
  record Step(int ordinal, int width) implements Serializable {}

  /** A vector as it would be stored if it were sparse. */
  enum VectorPart {
    INDICES,
    VALUES
  }

  /**
   * All of a schema's, in order. Those of unsupported types are among them.
   *
   * @param scale0 the dtype for decimals of that scale
   */
  static List<SparkLeaf> of(StructType schema, DType scale0) {
    List<SparkLeaf> leaves = new ArrayList<>();
    addMembers(schema, "", List.of(), scale0, leaves);
    return leaves;
  }

  private static void addMembers(
      StructType struct, String prefix, List<Step> above, DType scale0, List<SparkLeaf> leaves) {
    StructField[] members = struct.fields();
    for (int i = 0; i < members.length; i++) {
      String name = prefix + members[i].name();
      DataType type = members[i].dataType();
      List<Step> path = new ArrayList<>(above);
      path.add(new Step(i, members.length));
      if (type instanceof StructType inner && inner.fields().length > 0) {
        addMembers(inner, name + ".", path, scale0, leaves);
        continue;
      }
      leaves.add(new SparkLeaf(Reading.usual(name), path, type, null, decimalsIn(type, scale0)));
      if (isVector(type)) {
        leaves.add(
            new SparkLeaf(Reading.usual(name + ".indices"), path, type, VectorPart.INDICES, null));
        leaves.add(
            new SparkLeaf(Reading.usual(name + ".values"), path, type, VectorPart.VALUES, null));
      }
    }
  }

  /** By name, since MLlib may not be on the class path. Its two packages store vectors alike. */
  static boolean isVector(DataType type) {
    return type instanceof UserDefinedType<?> own
        && own.userClass() != null // As it is for a type that Python defines.
        && own.userClass().getName().matches("org\\.apache\\.spark\\.ml(lib)?\\.linalg\\.Vector");
  }

  /** The dtype of a value that Spark stores as a tensor does, or null. */
  static DType plainType(DataType type) {
    if (type instanceof BooleanType) {
      return DType.BOOL;
    } else if (type instanceof ByteType) {
      return DType.INT8;
    } else if (type instanceof ShortType) {
      return DType.INT16;
    } else if (type instanceof IntegerType || type instanceof DateType) {
      return DType.INT32;
    } else if (type instanceof LongType
        || type instanceof TimestampType
        || type instanceof TimestampNTZType) {
      return DType.INT64;
    } else if (type instanceof FloatType) {
      return DType.FLOAT32;
    }
    return type instanceof DoubleType ? DType.FLOAT64 : null;
  }

  String name() {
    return reading.column();
  }

  private static DType decimalsIn(DataType type, DType scale0) {
    DataType inner = type;
    while (inner instanceof ArrayType array) {
      inner = array.elementType();
    }
    return !(inner instanceof DecimalType decimal)
        ? null
        : decimal.scale() == 0 ? scale0 : DType.FLOAT64;
  }

  /** The type that it is written as if no field shapes it. Throws if it has none. */
  ArrowType stored() {
    if (part == VectorPart.INDICES) {
      return ArrowType.list(ArrowType.number(DType.INT32));
    }
    return type instanceof StringType ? ArrowType.TEXT : stored(type);
  }

  private ArrowType stored(DataType inner) {
    if (inner instanceof ArrayType array) {
      return ArrowType.list(stored(array.elementType()));
    } else if (isVector(inner)) {
      return ArrowType.list(ArrowType.number(DType.FLOAT64));
    } else if (inner instanceof BinaryType) {
      return ArrowType.list(ArrowType.number(DType.UINT8));
    } else if (inner instanceof DecimalType) {
      return ArrowType.number(decimals);
    } else if (inner instanceof DateType) {
      return ArrowType.time(Kind.DATE, DType.INT32);
    } else if (inner instanceof TimestampType) {
      return ArrowType.time(Kind.INSTANT, DType.INT64);
    } else if (inner instanceof TimestampNTZType) {
      return ArrowType.time(Kind.LOCAL_TIME, DType.INT64);
    } else if (plainType(inner) != null) {
      return ArrowType.number(plainType(inner));
    }
    String remedy = "Cast it to numbers, a string or an array of numbers";
    if (inner instanceof StringType) {
      remedy = "Join the strings, or number them";
    } else if (inner instanceof StructType struct && struct.fields().length > 0) {
      remedy = "Select its members as arrays, such as " + name() + "." + struct.fields()[0].name();
    }
    throw Errors.data(
        "The column \"%s\" has the type %s, for which there is no tensor. %s, or leave the column out."
            .formatted(name(), type.simpleString(), remedy));
  }
}
