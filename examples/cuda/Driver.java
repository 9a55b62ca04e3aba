import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.Arrays;
import org.pybridge.DType;
import org.pybridge.DeviceTensor;

/** Works on GPU memory through the CUDA driver, with java.lang.foreign (JDK 22 and later). */
public final class Driver {
  private static final SymbolLookup CUDA =
      SymbolLookup.libraryLookup("libcuda.so.1", Arena.global());

  private Driver() {}

  /** Queues the work on the tensor's stream, and so needs no wait before or after. */
  public static void fill(DeviceTensor tensor, float value) {
    if (tensor.dtype() != DType.FLOAT32) {
      throw new IllegalArgumentException(tensor + " is not of FLOAT32");
    }
    int bits = Float.floatToRawIntBits(value);
    callOn(
        tensor.device(),
        "cuMemsetD32Async",
        tensor.address(),
        bits,
        tensor.numel(),
        tensor.stream());
  }

  /** Returns memory of Java's own, whose filling is queued on the default stream. */
  public static DeviceTensor full(int device, long count, float value) {
    long address;
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(JAVA_LONG);
      callOn(device, "cuMemAlloc_v2", result.address(), count * Float.BYTES);
      address = result.get(JAVA_LONG, 0);
    }
    AutoCloseable owner =
        () -> {
          callOn(device, "cuMemFree_v2", address);
          System.out.println("Java has freed its memory");
        };
    DeviceTensor tensor =
        DeviceTensor.wrap(address, device, 0, DType.FLOAT32, new long[] {count}, owner);
    fill(tensor, value);
    return tensor;
  }

  /** Calls in the device's primary context, which is torch's. A Java thread starts with none. */
  private static void callOn(int index, String function, Object... args) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(JAVA_LONG);
      call("cuInit", 0);
      call("cuDeviceGet", result.address(), index);
      // Never released: the context must outlive the memory, and torch keeps it for good too.
      call("cuDevicePrimaryCtxRetain", result.address(), result.get(JAVA_INT, 0));
      call("cuCtxPushCurrent_v2", result.get(JAVA_LONG, 0));
      try {
        call(function, args);
      } finally {
        call("cuCtxPopCurrent_v2", result.address());
      }
    }
  }

  /** Each argument is an int, or a long for a pointer or size. Real code would keep the handles. */
  private static void call(String function, Object... args) {
    MemoryLayout[] types =
        Arrays.stream(args)
            .map(arg -> arg instanceof Long ? JAVA_LONG : JAVA_INT)
            .toArray(MemoryLayout[]::new);
    var signature = FunctionDescriptor.of(JAVA_INT, types);
    var handle = Linker.nativeLinker().downcallHandle(CUDA.find(function).orElseThrow(), signature);
    int status;
    try {
      status = (int) handle.invokeWithArguments(args);
    } catch (Throwable e) {
      throw new IllegalStateException("Cannot call " + function, e);
    }
    if (status != 0) {
      throw new IllegalStateException(function + " gave CUDA error " + status);
    }
  }
}
