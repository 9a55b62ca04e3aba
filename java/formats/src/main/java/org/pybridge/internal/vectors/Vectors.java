package org.pybridge.internal.vectors;

import com.google.flatbuffers.FlatBufferBuilder;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.BaseVariableWidthViewVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.pybridge.internal.arrow.ArrayLayout;
import org.pybridge.internal.arrow.ArrayLayout.Kind;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.ArrowArray.Memory;
import org.pybridge.internal.arrow.ArrowSchema;

/** Shows Arrow Java's vectors to the conversion. A malformed one is a finding of corruption. */
record Vectors(DictionaryProvider dictionaries) {
  /** The schema that a file of these vectors would have. */
  ArrowSchema schemaOf(List<FieldVector> vectors) {
    FlatBufferBuilder bytes = new FlatBufferBuilder();
    bytes.finish(new Schema(vectors.stream().map(this::fieldOf).toList()).getSchema(bytes));
    return new ArrowSchema(org.apache.arrow.flatbuf.Schema.getRootAsSchema(bytes.dataBuffer()));
  }

  /** The vectors and all those within them, in the order of a message's nodes. */
  static List<FieldVector> flattened(List<FieldVector> vectors) {
    List<FieldVector> all = new ArrayList<>();
    for (FieldVector vector : vectors) {
      all.add(vector);
      all.addAll(flattened(vector.getChildrenFromFields()));
    }
    return all;
  }

  /** Returns a view of one column of such vectors, valid while they keep their memory. */
  ArrowArray arrayOf(String name, ArrayLayout layout, List<FieldVector> all) {
    FieldVector vector = all.get(layout.start().nodes());
    Kind kind = layout.kind();
    ArrowArray child = null;
    ArrowArray.Entries dictionary = null;
    if (kind == Kind.NULLS) {
      return new ArrowArray(name, layout, vector.getValueCount(), 0, List.of(), null, null, false);
    } else if (kind.isEncoded()) {
      dictionary =
          ArrowArray.Entries.EMPTY.plus(arrayOf(name, layout.child(), List.of(valuesOf(vector))));
    } else if (layout.child() != null) {
      child = arrayOf(name, layout.child(), all);
    }
    List<Memory> buffers = new ArrayList<>();
    buffers.add(memoryOf(vector.getValidityBuffer()));
    if (kind == Kind.LISTS || kind == Kind.BYTES) {
      buffers.add(memoryOf(vector.getOffsetBuffer()));
    }
    if (child == null) {
      buffers.add(memoryOf(vector.getDataBuffer()));
    }
    if (vector instanceof BaseVariableWidthViewVector views) {
      views.getDataBuffers().forEach(data -> buffers.add(memoryOf(data)));
    } else if (vector instanceof BaseFixedWidthVector fixed
        && fixed.getTypeWidth() != layout.width()) {
      throw ArrowArray.corrupt(name, "has values of another width than its type");
    }
    int length = vector.getValueCount();
    return new ArrowArray(
        name, layout, length, ArrowArray.UNCOUNTED, buffers, child, dictionary, false);
  }

  private static Memory memoryOf(ArrowBuf buffer) {
    return new Memory(buffer.memoryAddress(), buffer.capacity(), null);
  }

  /** In a file, an encoded field has its values' type. */
  private Field fieldOf(FieldVector vector) {
    Field field = vector.getField();
    FieldVector values = field.getDictionary() == null ? vector : valuesOf(vector);
    ArrowType type = values.getField().getType();
    if (type instanceof ArrowType.ExtensionType registered) {
      type = registered.storageType();
    }
    return new Field(
        field.getName(),
        new FieldType(true, type, field.getDictionary(), field.getMetadata()),
        values.getChildrenFromFields().stream().map(this::fieldOf).toList());
  }

  private FieldVector valuesOf(FieldVector indices) {
    Dictionary dictionary = dictionaries.lookup(indices.getField().getDictionary().getId());
    if (dictionary == null || !(indices.getField().getType() instanceof ArrowType.Int)) {
      throw ArrowArray.corrupt(
          indices.getName(), "lacks its dictionary, or its indices are not integers");
    }
    return dictionary.getVector();
  }
}
