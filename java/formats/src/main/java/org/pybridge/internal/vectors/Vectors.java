package org.pybridge.internal.vectors;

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
import org.pybridge.internal.arrow.ArrayLayout;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.ArrowArray.Memory;
import org.pybridge.internal.arrow.ArrowLeaf;
import org.pybridge.internal.files.Damage;

/** Shows Arrow Java's vectors to the conversion. It throws {@link Damage} for a malformed one. */
public record Vectors(DictionaryProvider dictionaries) {
  /**
   * A vector's field as a file has it, for {@link ArrowLeaf#of}: if encoded, with its values' type.
   */
  public Field fieldOf(FieldVector vector) {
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

  /** Returns a view of one leaf of the vector, which is valid while the vector keeps its memory. */
  public ArrowArray arrayOf(FieldVector vector, ArrowLeaf leaf) {
    return arrayOf(vector, leaf, leaf.layout(), 1);
  }

  /** The vector that has a leaf's values or indices. */
  static FieldVector innermost(FieldVector vector, ArrowLeaf leaf) {
    for (int child : leaf.path().subList(1, leaf.path().size())) {
      vector = vector.getChildrenFromFields().get(child);
    }
    return vector;
  }

  private ArrowArray arrayOf(FieldVector vector, ArrowLeaf leaf, ArrayLayout layout, int depth) {
    ArrowArray child = null;
    ArrowArray.Dictionary dictionary = null;
    List<Memory> buffers = new ArrayList<>(List.of(memoryOf(vector.getValidityBuffer())));
    if (layout.isEncoded()) {
      ArrowArray values = arrayOf(valuesOf(vector), leaf, layout.child(), depth);
      dictionary = ArrowArray.Dictionary.EMPTY.plus(values);
    } else if (layout.child() != null) {
      FieldVector inner = vector.getChildrenFromFields().get(leaf.path().get(depth));
      child = arrayOf(inner, leaf, layout.child(), depth + 1);
    }
    switch (layout.kind()) {
      case FIXED_LISTS, STRUCT -> {}
      case LISTS -> buffers.add(memoryOf(vector.getOffsetBuffer()));
      case BYTES -> {
        buffers.add(memoryOf(vector.getOffsetBuffer()));
        buffers.add(memoryOf(vector.getDataBuffer()));
      }
      default -> buffers.add(memoryOf(vector.getDataBuffer()));
    }
    if (vector instanceof BaseVariableWidthViewVector views) {
      views.getDataBuffers().forEach(buffer -> buffers.add(memoryOf(buffer)));
    } else if (vector instanceof BaseFixedWidthVector fixed
        && fixed.getTypeWidth() != layout.width()) {
      throw Damage.in(leaf.name(), "has values of another width than its type");
    }
    return new ArrowArray(
        leaf.name(),
        layout,
        vector.getValueCount(),
        ArrowArray.UNCOUNTED,
        buffers,
        child,
        dictionary,
        false);
  }

  private FieldVector valuesOf(FieldVector indices) {
    Dictionary dictionary = dictionaries.lookup(indices.getField().getDictionary().getId());
    if (dictionary == null || !(indices.getField().getType() instanceof ArrowType.Int)) {
      throw Damage.in(indices.getName(), "lacks its dictionary, or its indices are not integers");
    }
    return dictionary.getVector();
  }

  private static Memory memoryOf(ArrowBuf buffer) {
    return new Memory(buffer.memoryAddress(), buffer.capacity(), null);
  }
}
