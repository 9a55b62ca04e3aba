package org.pybridge.internal.python;

import static org.pybridge.internal.Access.INSIDES;

import org.pybridge.DType;
import org.pybridge.DeviceTensor;
import org.pybridge.Tensor;
import org.pybridge.internal.Shapes;
import org.pybridge.internal.adapters.foreign.ForeignMemory;
import org.pybridge.internal.memory.Block;
import org.pybridge.internal.memory.Janitor;
import org.pybridge.internal.wire.Parcel;

/** Single tensors on their way to Python, for {@code from_java}. */
public final class Exports {
  private Exports() {}

  /** Takes over a tensor or other memory; a null dtype or shape means the memory's own. */
  public static Parcel export(Object memory, DType dtype, long[] shape) {
    if (memory instanceof Tensor tensor) {
      return exportTensor(tensor, dtype, shape);
    }
    ForeignMemory foreign = ForeignMemory.of(memory);
    DType own = foreign.natural() == null ? DType.INT16 : foreign.natural();
    return Parcel.of(
        foreign.share(dtype == null ? own : dtype, shape == null ? new long[] {-1} : shape));
  }

  /** Whether the memory holds Java's {@code char}, whose bits go out as {@code INT16}. */
  public static boolean holdsChars(Object memory) {
    return !(memory instanceof Tensor) && ForeignMemory.of(memory).natural() == null;
  }

  /** The sizes that a device tensor will have in Python. The arguments are as for an export. */
  public static long[] sizes(DeviceTensor tensor, DType dtype, long[] shape) {
    return sizes(tensor, tensor.dtype(), tensor.shape(), dtype, shape);
  }

  /** Takes over a device tensor. Python runs the result once, to close the owner. */
  public static Runnable takeOver(DeviceTensor tensor) {
    Block hold = INSIDES.handOver(tensor);
    return () -> {
      try {
        hold.release();
      } catch (RuntimeException | Error e) {
        Janitor.report(e);
      }
    };
  }

  private static long[] sizes(
      Object tensor, DType own, long[] ownShape, DType dtype, long[] shape) {
    long numel = Shapes.numel(own, ownShape);
    long[] sizes = shape == null ? ownShape : Shapes.infer(own, shape, numel);
    if (dtype != null && dtype != own) {
      throw new IllegalArgumentException(
          tensor + " is not of " + dtype + ". Leave dtype out, and convert the result.");
    } else if (Shapes.numel(own, sizes) != numel) {
      throw new IllegalArgumentException(
          "The shape %s does not fit %s. Pass one with the same number of elements."
              .formatted(java.util.Arrays.toString(sizes), tensor));
    }
    return sizes;
  }

  private static Parcel exportTensor(Tensor tensor, DType dtype, long[] shape) {
    long[] sizes = sizes(tensor, tensor.dtype(), tensor.shape(), dtype, shape);
    if (INSIDES.isRaggedPart(tensor)) {
      throw new IllegalArgumentException(
          tensor + " is part of a ragged field, and cannot leave it. Copy it into a new tensor.");
    }
    return Parcel.of(
        INSIDES.newTensor(tensor.dtype(), sizes, tensor.numel(), INSIDES.handOver(tensor)));
  }
}
