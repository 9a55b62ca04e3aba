import java.nio.ByteBuffer;

/** Heap arrays, for the peers that copy them: JPype's and Py4J's. */
public final class HeapArrays {
  private final Work work;
  private final byte[][] arrays;

  public HeapArrays(String mode, int fields, int rows, int columns) {
    work = new Work(mode, fields, rows, columns);
    arrays = new byte[work.buffers()][0];
  }

  public byte[] one(int index) {
    return several(index)[0];
  }

  public byte[][] several(int index) {
    work.fill(
        index,
        (field, bytes) -> {
          if (arrays[field].length != bytes) {
            arrays[field] = new byte[bytes];
          }
          return ByteBuffer.wrap(arrays[field]);
        });
    return arrays;
  }
}
