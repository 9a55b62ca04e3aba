package org.pybridge.arrow;

import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;

/**
 * Where a vector's values are: in the vector itself, or in its dictionary. A dictionary-encoded
 * vector looks like any vector of integers, so every read of values starts here.
 *
 * @param indices null unless the values are a dictionary's
 */
record Values(Column column, FieldVector vector, BaseIntVector indices) {
  static final int NULL = -1;

  static Values of(Column column, FieldVector vector) {
    DictionaryEncoding encoding = vector.getField().getDictionary();
    if (encoding == null) {
      return new Values(column, vector, null);
    }
    Dictionary dictionary = column.dictionaries().lookup(encoding.getId());
    if (dictionary == null || !(vector instanceof BaseIntVector indices)) {
      throw column.malformed("the reader lacks its dictionary, or its indices are not integers");
    }
    return new Values(column, dictionary.getVector(), indices);
  }

  /** Returns where in {@link #vector} an element's value is, or {@link #NULL}. */
  int locate(int element) {
    if (indices == null) {
      return vector.isNull(element) ? NULL : element;
    } else if (indices.isNull(element)) {
      return NULL;
    }
    long index = indices.getValueAsLong(element);
    if (index < 0 || index >= vector.getValueCount()) {
      throw column.malformed(
          "the index %d is outside its dictionary of %d".formatted(index, vector.getValueCount()));
    }
    return vector.isNull((int) index) ? NULL : (int) index;
  }
}
