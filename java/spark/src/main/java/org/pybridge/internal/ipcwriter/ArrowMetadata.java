package org.pybridge.internal.ipcwriter;

import com.google.flatbuffers.FlatBufferBuilder;
import java.nio.ByteOrder;
import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;

/**
 * Encodes one of an IPC file's flatbuffers, as Arrow's Schema.fbs, Message.fbs and File.fbs define
 * them. The first argument of each {@code add} is the member's number there.
 *
 * <p>Spark's Arrow is not used because its classes differ between versions of Spark. The builder's
 * do not.
 */
final class ArrowMetadata {
  private static final short V5 = 4;
  private static final byte SCHEMA = 1;
  private static final byte RECORD_BATCH = 3;

  // The union Type.
  private static final byte INT = 2;
  private static final byte FLOATING_POINT = 3;
  private static final byte BOOL = 6;
  private static final byte DATE = 8;
  private static final byte TIMESTAMP = 10;
  private static final byte FIXED_SIZE_BINARY = 15;
  private static final byte FIXED_SIZE_LIST = 16;
  private static final byte LARGE_UTF8 = 20;
  private static final byte LARGE_LIST = 21;

  private static final short DAY = 0;
  private static final short MILLISECOND = 1;
  private static final short MICROSECOND = 2;

  /** A FieldNode's length and nulls, or a Buffer's offset and length. */
  record Pair(long first, long second) {}

  /** Where a record batch is in the file. */
  record Block(long offset, int headerBytes, long bodyBytes) {}

  private final FlatBufferBuilder out = new FlatBufferBuilder();

  byte[] schemaMessage(List<String> names, List<ArrowType> types) {
    return message(SCHEMA, schema(names, types), 0);
  }

  byte[] batchMessage(long rows, List<Pair> nodes, List<Pair> buffers, long bodyBytes) {
    int nodeList = pairs(nodes);
    int bufferList = pairs(buffers);
    out.startTable(3);
    out.addLong(0, rows, 0);
    out.addOffset(1, nodeList, 0);
    out.addOffset(2, bufferList, 0);
    return message(RECORD_BATCH, out.endTable(), bodyBytes);
  }

  byte[] footer(
      List<String> names, List<ArrowType> types, List<Block> batches, String key, String value) {
    int schema = schema(names, types);
    int dictionaryList = blocks(List.of());
    int batchList = blocks(batches);
    int metadata = out.createVectorOfTables(new int[] {keyValue(key, value)});
    out.startTable(5);
    out.addShort(0, V5, 0);
    out.addOffset(1, schema, 0);
    out.addOffset(2, dictionaryList, 0);
    out.addOffset(3, batchList, 0);
    out.addOffset(4, metadata, 0);
    return finish();
  }

  private byte[] message(byte kind, int header, long bodyBytes) {
    out.startTable(4);
    out.addShort(0, V5, 0);
    out.addByte(1, kind, 0);
    out.addOffset(2, header, 0);
    out.addLong(3, bodyBytes, 0);
    return finish();
  }

  private byte[] finish() {
    out.finish(out.endTable());
    return out.sizedByteArray();
  }

  private int schema(List<String> names, List<ArrowType> types) {
    int[] fields = new int[names.size()];
    for (int i = 0; i < fields.length; i++) {
      fields[i] = field(names.get(i), types.get(i));
    }
    int fieldList = out.createVectorOfTables(fields);
    out.startTable(2);
    out.addShort(0, (short) (ByteOrder.nativeOrder() == ByteOrder.BIG_ENDIAN ? 1 : 0), 0);
    out.addOffset(1, fieldList, 0);
    return out.endTable();
  }

  private int field(String name, ArrowType type) {
    int[] children = type.items() == null ? new int[0] : new int[] {field("item", type.items())};
    int childList = out.createVectorOfTables(children);
    int text = out.createString(name);
    int metadata = 0;
    if (type.dtype() == DType.BFLOAT16) {
      int extension = keyValue("ARROW:extension:name", "pybridge.bfloat16");
      metadata = out.createVectorOfTables(new int[] {extension});
    }
    int zone = type.kind() == ArrowType.Kind.INSTANT ? out.createString("UTC") : 0;
    out.startTable(2);
    byte kind = addSettings(type, zone);
    int settings = out.endTable();
    out.startTable(7);
    out.addOffset(0, text, 0);
    out.addBoolean(1, true, false);
    out.addByte(2, kind, 0);
    out.addOffset(3, settings, 0);
    out.addOffset(5, childList, 0);
    out.addOffset(6, metadata, 0);
    return out.endTable();
  }

  /** Fills the type's table, and returns which type it is. */
  private byte addSettings(ArrowType type, int zone) {
    return switch (type.kind()) {
      case NUMBER -> addSettings(type.dtype());
      case TEXT -> LARGE_UTF8;
      case LIST -> LARGE_LIST;
      case FIXED_LIST -> {
        out.addInt(0, type.length(), 0);
        yield FIXED_SIZE_LIST;
      }
      case DATE -> {
        out.addShort(0, DAY, MILLISECOND);
        yield DATE;
      }
      case INSTANT, LOCAL_TIME -> {
        out.addShort(0, MICROSECOND, 0);
        out.addOffset(1, zone, 0);
        yield TIMESTAMP;
      }
    };
  }

  private byte addSettings(DType dtype) {
    int width = Casts.width(dtype);
    if (dtype == DType.BOOL) {
      return BOOL;
    } else if (dtype == DType.BFLOAT16) {
      // Not an integer type, which a reader that ignores the extension would take for the values.
      out.addInt(0, width, 0);
      return FIXED_SIZE_BINARY;
    } else if (Casts.isFloat(dtype)) {
      // Half, single and double precision are 0, 1 and 2.
      out.addShort(0, (short) (width / Float.BYTES), 0);
      return FLOATING_POINT;
    }
    out.addInt(0, width * Byte.SIZE, 0);
    out.addBoolean(1, dtype != DType.UINT8, false);
    return INT;
  }

  private int keyValue(String key, String value) {
    int keyText = out.createString(key);
    int valueText = out.createString(value);
    out.startTable(2);
    out.addOffset(0, keyText, 0);
    out.addOffset(1, valueText, 0);
    return out.endTable();
  }

  // A flatbuffer is built from its end, so these add the last value first.

  private int pairs(List<Pair> pairs) {
    out.startVector(2 * Long.BYTES, pairs.size(), Long.BYTES);
    for (int i = pairs.size() - 1; i >= 0; i--) {
      out.addLong(pairs.get(i).second());
      out.addLong(pairs.get(i).first());
    }
    return out.endVector();
  }

  private int blocks(List<Block> blocks) {
    out.startVector(3 * Long.BYTES, blocks.size(), Long.BYTES);
    for (int i = blocks.size() - 1; i >= 0; i--) {
      out.addLong(blocks.get(i).bodyBytes());
      out.pad(Integer.BYTES);
      out.addInt(blocks.get(i).headerBytes());
      out.addLong(blocks.get(i).offset());
    }
    return out.endVector();
  }
}
