package org.pybridge.internal.python;

import static org.pybridge.internal.Access.INSIDES;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import org.pybridge.Batch;
import org.pybridge.DType;
import org.pybridge.DeviceTensor;
import org.pybridge.Tensor;
import org.pybridge.internal.memory.Claim;
import org.pybridge.internal.wire.Text;

/**
 * Memory that Python has lent to Java. Python keeps each lent object under a key until Java gives
 * that key back, which it does when the last hold on the memory ends.
 */
public final class Loans {
  private static final DType[] DTYPES = DType.values();
  private static final String REVOKED =
      "was lent by Python, whose with block has ended. Copy what you need to keep.";

  /**
   * The key that this thread is revoking, or 0; and that key again if its last hold ended
   * meanwhile.
   */
  private static final ThreadLocal<long[]> REVOKING = ThreadLocal.withInitial(() -> new long[2]);

  private static final AtomicInteger OPEN = new AtomicInteger();
  private static volatile LongConsumer lender;

  /** Python sends these as longs in native order, with the dtype as its ordinal. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared, and the array is passed on.
  private record Terms(long key, long address, DType dtype, long[] shape) {
    static Terms read(byte[] bytes) {
      LongBuffer words = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()).asLongBuffer();
      long[] shape = new long[words.limit() - 3];
      words.get(3, shape);
      return new Terms(words.get(0), words.get(1), DTYPES[(int) words.get(2)], shape);
    }
  }

  private Loans() {}

  public static void setLender(LongConsumer python) {
    lender = python;
  }

  /** Returns a tensor that any thread may use. After {@link #revoke} every use throws. */
  public static Tensor lend(byte[] terms) {
    Tensor tensor = borrow(terms);
    INSIDES.guard(tensor);
    return tensor;
  }

  /** Adds a lent tensor to a batch, which then owns it. It can still be revoked. */
  public static void addTensor(Batch batch, String name, Tensor lent) {
    INSIDES.add(batch, name, lent);
  }

  /** As {@link #addTensor}. Python has checked the offsets. */
  public static void addRagged(Batch batch, String name, Tensor values, Tensor offsets) {
    INSIDES.addRagged(batch, name, values, offsets);
  }

  /** Adds a copy of the strings that the tensor encodes, and closes it. */
  public static void addStrings(Batch batch, String name, Tensor text) {
    try (text) {
      batch.putStrings(name, Text.decode(text));
    }
  }

  /** As {@link #addStrings}, for a list of them in each row. */
  public static void addStringLists(Batch batch, String name, Tensor text) {
    try (text) {
      batch.putStringLists(name, Text.decodeLists(text));
    }
  }

  /** Ends Java's use of a batch whose tensors have been revoked. */
  public static void revokeBatch(Batch batch) {
    INSIDES.end(batch, REVOKED);
  }

  /** As {@link #lend}, for a GPU's memory. */
  public static DeviceTensor lendOnDevice(byte[] terms, int device, long stream) {
    Terms loan = Terms.read(terms);
    DeviceTensor tensor =
        DeviceTensor.wrap(
            loan.address, device, stream, loan.dtype, loan.shape, () -> end(loan.key));
    OPEN.incrementAndGet();
    return tensor;
  }

  /**
   * Ends Java's use of a lent tensor of either kind. Returns true if the key is free now, which
   * spares a call into Python; otherwise it is given back by whoever ends the last hold.
   */
  public static boolean revoke(Object handle, long key) {
    long[] revoking = REVOKING.get();
    revoking[0] = key;
    revoking[1] = 0;
    try {
      INSIDES.release(handle, REVOKED);
    } finally {
      revoking[0] = 0;
    }
    return revoking[1] == key;
  }

  /** Returns a tensor over Python's memory. */
  static Tensor borrow(byte[] terms) {
    Terms loan = Terms.read(terms);
    Claim.Lender python = () -> end(loan.key);
    Tensor tensor = Tensor.wrap(loan.address, loan.dtype, loan.shape, python);
    OPEN.incrementAndGet();
    return tensor;
  }

  /** The number of lent tensors whose memory Java still holds. */
  static int count() {
    return OPEN.get();
  }

  private static void end(long key) {
    OPEN.decrementAndGet();
    giveBack(key);
  }

  static void giveBack(long key) {
    long[] revoking = REVOKING.get();
    if (revoking[0] == key) {
      revoking[1] = key;
    } else {
      Gate.pass(() -> lender.accept(key));
    }
  }
}
