package org.pybridge.internal.python;

import java.util.function.LongConsumer;
import java.util.function.LongUnaryOperator;
import org.pybridge.internal.memory.Bytes;
import org.pybridge.internal.memory.Supply;

/** Pinned memory, for copies to a GPU. Python is called only when a pool grows or shrinks. */
public record PythonSupply(LongUnaryOperator allocator, LongConsumer deallocator)
    implements Supply {
  @Override
  public long allocate(long bytes) {
    long[] address = new long[1];
    Gate.require(() -> address[0] = allocator.applyAsLong(bytes));
    if (address[0] == 0) {
      throw new OutOfMemoryError(
          "CUDA could not pin " + Bytes.format(bytes) + ". Lower prefetch or memory_limit.");
    }
    return address[0];
  }

  @Override
  public void free(long address) {
    Gate.pass(() -> deallocator.accept(address));
  }
}
