package org.pybridge.internal.ipcwriter;

import com.google.flatbuffers.FlatBufferBuilder;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Map;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;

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

  private final FlatBufferBuilder out = new FlatBufferBuilder();

  byte[] schemaMessage(Map<String, ColumnType> columns) {
    return message(SCHEMA, schema(columns), 0);
  }

  byte[] batchMessage(long rows, ArrowBody body) {
    int nodeList = structs(body.nodes, 2);
    int bufferList = structs(body.buffers, 2);
    out.startTable(3);
    out.addLong(0, rows, 0);
    out.addOffset(1, nodeList, 0);
    out.addOffset(2, bufferList, 0);
    return message(RECORD_BATCH, out.endTable(), body.bytes);
  }

  /** A Block's second member is an int and its padding, which read as one long does. */
  byte[] footer(Map<String, ColumnType> columns, List<Long> blocks, String key, String value) {
    int schema = schema(columns);
    int dictionaryList = structs(List.of(), 3);
    int batchList = structs(blocks, 3);
    int metadata = metadata(key, value);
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

  private int schema(Map<String, ColumnType> columns) {
    int[] fields =
        columns.keySet().stream().mapToInt(name -> field(name, columns.get(name))).toArray();
    int fieldList = out.createVectorOfTables(fields);
    out.startTable(2);
    out.addShort(0, (short) (ByteOrder.nativeOrder() == ByteOrder.BIG_ENDIAN ? 1 : 0), 0);
    out.addOffset(1, fieldList, 0);
    return out.endTable();
  }

  private int field(String name, ColumnType type) {
    int[] children = type.isList() ? new int[] {field("item", type.items())} : new int[0];
    int childList = out.createVectorOfTables(children);
    int text = out.createString(name);
    boolean extended = !type.isList() && type.element().dtype() == DType.BFLOAT16;
    int metadata = extended ? metadata("ARROW:extension:name", "pybridge.bfloat16") : 0;
    int zone = type.equals(ColumnType.of(Element.INSTANT)) ? out.createString("UTC") : 0;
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
  private byte addSettings(ColumnType type, int zone) {
    Element element = type.element();
    if (type.isList() && type.sizes().get(0) == ColumnType.ANY) {
      return LARGE_LIST;
    } else if (type.isList()) {
      out.addInt(0, type.sizes().get(0), 0);
      return FIXED_SIZE_LIST;
    } else if (element.equals(Element.DATE)) {
      out.addShort(0, DAY, MILLISECOND);
      return DATE;
    } else if (element.equals(Element.INSTANT) || element.equals(Element.TIMESTAMP)) {
      out.addShort(0, MICROSECOND, 0);
      out.addOffset(1, zone, 0);
      return TIMESTAMP;
    }
    return element.equals(Element.TEXT) ? LARGE_UTF8 : addSettings(element.dtype());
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

  private int metadata(String key, String value) {
    int keyText = out.createString(key);
    int valueText = out.createString(value);
    out.startTable(2);
    out.addOffset(0, keyText, 0);
    out.addOffset(1, valueText, 0);
    return out.createVectorOfTables(new int[] {out.endTable()});
  }

  /** A vector of structs that each have so many longs. A flatbuffer is built from its end. */
  private int structs(List<Long> longs, int each) {
    out.startVector(each * Long.BYTES, longs.size() / each, Long.BYTES);
    for (int i = longs.size() - 1; i >= 0; i--) {
      out.addLong(longs.get(i));
    }
    return out.endVector();
  }
}
