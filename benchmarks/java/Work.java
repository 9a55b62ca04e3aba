import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.LongBuffer;
import org.pybridge.Batch;
import org.pybridge.DType;
import org.pybridge.Ragged;
import org.pybridge.Tensor;

/**
 * The producer that every contender runs: it copies one {@code float[]} row at a time, stamped with
 * the batch's and the row's number. {@code works.py} computes the same values.
 */
public final class Work {
  /** A peer's memory for one field of one batch. */
  public interface Memory {
    ByteBuffer of(int field, int bytes);
  }

  final String mode;
  final int fields;
  private final int rows;
  private final int columns;
  private final float[][] rowOfLength;
  private final String[] names;

  public Work(String mode, int fields, int rows, int columns) {
    this.mode = mode;
    this.fields = fields;
    this.rows = rows;
    this.columns = columns;
    rowOfLength = new float[columns + 1][];
    for (int length = mode.equals("ragged") ? 0 : columns; length <= columns; length++) {
      rowOfLength[length] = new float[length];
      for (int i = 0; i < length; i++) {
        rowOfLength[length][i] = i;
      }
    }
    names = new String[fields];
    for (int field = 0; field < fields; field++) {
      names[field] = "x" + field;
    }
  }

  /** How many buffers a peer needs: ragged rows take one more for their offsets. */
  public int buffers() {
    return mode.equals("ragged") ? 2 : fields;
  }

  /** The pybridge way. */
  public void fill(int index, Batch batch) {
    if (mode.equals("ragged")) {
      Ragged ragged = batch.ragged(names[0], DType.FLOAT32);
      for (int r = 0; r < rows; r++) {
        ragged.add(raggedRow(index, r));
      }
      return;
    }
    for (String name : names) {
      fill(index, batch.empty(name, dtype(), rows(index), columns));
    }
  }

  void fill(int index, Tensor x) {
    int count = rows(index);
    if (mode.equals("elements")) {
      for (int r = 0, at = 0; r < count; r++) {
        for (int c = 0; c < columns; c++) {
          x.putFloat(at++, (float) (index + r + c));
        }
      }
    } else {
      for (int r = 0; r < count; r++) {
        x.put((long) r * columns, row(index, r));
      }
    }
  }

  /** The peers' way. For bfloat16 they send floats, which torch converts faster than Java can. */
  public void fill(int index, Memory memory) {
    if (mode.equals("ragged")) {
      fillRagged(index, memory);
      return;
    }
    int count = rows(index);
    for (int field = 0; field < fields; field++) {
      fill(index, inOrder(memory.of(field, 4 * count * columns)).asFloatBuffer());
    }
  }

  void fill(int index, FloatBuffer x) {
    int count = rows(index);
    if (mode.equals("elements")) {
      for (int r = 0, at = 0; r < count; r++) {
        for (int c = 0; c < columns; c++) {
          x.put(at++, (float) (index + r + c));
        }
      }
    } else {
      for (int r = 0; r < count; r++) {
        x.put(r * columns, row(index, r));
      }
    }
  }

  DType dtype() {
    return mode.equals("bfloat16") ? DType.BFLOAT16 : DType.FLOAT32;
  }

  long mostElements() {
    return (long) rows * columns;
  }

  private void fillRagged(int index, Memory memory) {
    LongBuffer offsets = inOrder(memory.of(1, 8 * (rows + 1))).asLongBuffer().put(0, 0);
    int total = 0;
    for (int r = 0; r < rows; r++) {
      total += length(index, r);
      offsets.put(r + 1, total);
    }
    FloatBuffer values = inOrder(memory.of(0, 4 * total)).asFloatBuffer();
    for (int r = 0; r < rows; r++) {
      values.put(raggedRow(index, r));
    }
  }

  private int rows(int index) {
    return mode.equals("varying") ? rows / 10 + (int) (index * 7919L % (rows - rows / 10)) : rows;
  }

  private int length(int index, int r) {
    return (index + r * 37) % (columns + 1);
  }

  private float[] raggedRow(int index, int r) {
    return rowOfLength[length(index, r)];
  }

  private float[] row(int index, int r) {
    float[] row = rowOfLength[columns];
    row[0] = index;
    row[1] = r;
    return row;
  }

  private static ByteBuffer inOrder(ByteBuffer buffer) {
    return buffer.order(ByteOrder.nativeOrder());
  }
}
