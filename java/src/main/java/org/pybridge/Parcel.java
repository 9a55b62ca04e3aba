package org.pybridge;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import org.pybridge.internal.Block;
import org.pybridge.internal.Budget;
import org.pybridge.internal.Bytes;
import org.pybridge.internal.Leases;

/**
 * A batch on its way to Python: a lease for each tensor, and the words that describe them.
 *
 * <p>The words are a slot and an address for each tensor, and then every tensor's sizes. A parcel
 * is either delivered or discarded, once.
 */
final class Parcel {
  private static final String HANDED_OVER =
      "was handed over to Python. Finish with a batch before nextBatch or fill returns.";

  /** Stands in for the address of an empty tensor, which may be null. */
  private static final long NOWHERE = 64;

  final Layout layout;
  final long[] words;

  /** The bytes that its leases keep. */
  final long bytes;

  /** The bytes of its tensors, which truncation can make fewer. */
  final long payload;

  private final Receipt receipt;

  private Parcel(Layout layout, List<Tensor> tensors, Budget budget, boolean keep) {
    this.layout = layout;
    this.receipt = new Receipt(budget);
    int count = tensors.size();
    int length = 2 * count;
    for (Tensor tensor : tensors) {
      tensor.checkUsable();
      length += tensor.sizes().length;
    }
    words = new long[length];
    long kept = 0;
    long filled = 0;
    int leased = 0;
    try {
      for (int at = 2 * count; leased < count; leased++) {
        Tensor tensor = tensors.get(leased);
        Lease lease = new Lease(layout.parts().get(leased).name(), tensor.block(), receipt);
        words[2 * leased] = lease.open(tensor, keep);
        words[2 * leased + 1] = tensor.numel == 0 ? NOWHERE : tensor.address;
        for (long size : tensor.sizes()) {
          words[at++] = size;
        }
        kept += lease.block().bytes();
        filled += tensor.bytes();
      }
    } catch (RuntimeException | Error e) {
      endLeases(leased);
      throw e;
    }
    bytes = kept;
    payload = filled;
  }

  /** Takes a loader's batch from Java. It reuses {@code previous} if the layout is equal. */
  static Parcel seal(Batch batch, Claim claim, Layout previous) {
    Parcel parcel = pack(batch, claim, claim.budget(), previous, false);
    batch.end(HANDED_OVER);
    return parcel;
  }

  /** Shares a batch that Java goes on using. */
  static Parcel share(Batch batch) {
    return pack(batch, Allocator.UNLIMITED, null, null, true);
  }

  /** Takes one tensor from Java. */
  static Parcel of(Tensor tensor) {
    Layout layout = new Layout(List.of(part("", Layout.Role.TENSOR, tensor)));
    return new Parcel(layout, List.of(tensor), null, false);
  }

  /** Describes what Python holds of a loader's memory, the largest fields first. */
  static String holdings(Budget budget) {
    Map<String, LongSummaryStatistics> byName = new LinkedHashMap<>();
    for (Lease lease : Leases.list(Lease.class)) {
      if (lease.receipt().budget == budget && lease.receipt().delivered) {
        byName
            .computeIfAbsent(lease.name(), name -> new LongSummaryStatistics())
            .accept(lease.block().bytes());
      }
    }
    return byName.entrySet().stream()
        .sorted(Comparator.comparingLong(entry -> -entry.getValue().getSum()))
        .limit(8)
        .map(
            entry ->
                "%d tensor%s of \"%s\" (%s)"
                    .formatted(
                        entry.getValue().getCount(),
                        entry.getValue().getCount() == 1 ? "" : "s",
                        entry.getKey(),
                        Bytes.format(entry.getValue().getSum())))
        .collect(joining(", "));
  }

  public String layoutJson() {
    return layout.toJson();
  }

  public long[] words() {
    return words;
  }

  /** Whether another parcel of the same layout, which had these words, had the same shapes. */
  boolean hasShapesOf(long[] other) {
    int from = 2 * layout.parts().size();
    return other != null && Arrays.equals(words, from, words.length, other, from, other.length);
  }

  /** The bytes of a ragged field's values or offsets, or 0 if there is no such field. */
  long bytesOf(String name, Layout.Role role) {
    int at = 2 * layout.parts().size();
    for (Layout.Part part : layout.parts()) {
      if (part.role() == role && part.name().equals(name)) {
        return words[at] * part.dtype().width;
      }
      at += part.dimensions();
    }
    return 0;
  }

  /** Counts a loader's parcel as held by Python. */
  void deliver() {
    receipt.budget.addHeld(bytes);
    receipt.delivered = true;
  }

  /** Ends the leases; the next sweep releases their memory. */
  void discard() {
    endLeases(layout.parts().size());
  }

  private void endLeases(int count) {
    for (int i = 0; i < count; i++) {
      Leases.end((int) words[2 * i]);
    }
  }

  private static Parcel pack(
      Batch batch, Allocator allocator, Budget budget, Layout previous, boolean keep) {
    List<Layout.Part> parts = new ArrayList<>();
    List<Tensor> tensors = new ArrayList<>();
    List<Tensor> texts = new ArrayList<>();
    try {
      synchronized (batch) {
        for (Map.Entry<String, Object> field : batch.contents().entrySet()) {
          String name = field.getKey();
          if (field.getValue() instanceof Tensor tensor) {
            parts.add(part(name, Layout.Role.TENSOR, tensor));
            tensors.add(tensor);
          } else if (field.getValue() instanceof Ragged ragged) {
            ragged.checkWhole();
            parts.add(part(name, Layout.Role.VALUES, ragged.values()));
            parts.add(part(name, Layout.Role.OFFSETS, ragged.offsets()));
            tensors.add(ragged.values());
            tensors.add(ragged.offsets());
          } else {
            Tensor text = Text.encode(((Batch.Strings) field.getValue()).values(), allocator);
            texts.add(text);
            parts.add(part(name, Layout.Role.STRINGS, text));
            tensors.add(text);
          }
        }
        boolean same = previous != null && previous.parts().equals(parts);
        return new Parcel(same ? previous : new Layout(parts), tensors, budget, keep);
      }
    } finally {
      texts.forEach(Tensor::close);
    }
  }

  private static Layout.Part part(String name, Layout.Role role, Tensor tensor) {
    return new Layout.Part(name, role, tensor.dtype, tensor.sizes().length);
  }

  /** What a parcel's leases share. It is small, because one kept tensor keeps it. */
  private static final class Receipt {
    final Budget budget;
    volatile boolean delivered;

    Receipt(Budget budget) {
      this.budget = budget;
    }
  }

  private record Lease(String name, Block block, Receipt receipt) implements Runnable {
    /** Takes a hold from the tensor, which keeps its own or not, and returns the slot. */
    int open(Tensor tensor, boolean keep) {
      Block hold = keep ? tensor.retain() : tensor.handOver();
      try {
        return Leases.open(this);
      } catch (RuntimeException | Error e) {
        hold.release();
        throw e;
      }
    }

    @Override
    public void run() {
      // In the other order, a worker could take these bytes for a later batch's, and overdraw.
      block.release();
      if (receipt.delivered) {
        receipt.budget.addHeld(-block.bytes());
      }
    }
  }
}
