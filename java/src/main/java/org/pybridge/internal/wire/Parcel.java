package org.pybridge.internal.wire;

import static org.pybridge.internal.Access.INSIDES;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.pybridge.Batch;
import org.pybridge.Ragged;
import org.pybridge.Tensor;
import org.pybridge.internal.Strings;
import org.pybridge.internal.TextRows;
import org.pybridge.internal.memory.Allocator;
import org.pybridge.internal.memory.Budget;
import org.pybridge.internal.memory.Claim;
import org.pybridge.internal.memory.Leases;
import org.pybridge.internal.place.Task;

/**
 * A batch on its way to Python: a lease for each tensor, and the words that describe them.
 *
 * <p>The words are the longs that Python reads: a lease's slot and an address for each tensor, and
 * then every tensor's sizes. A tensor in a {@link Pack} has no lease. A parcel is either delivered
 * or discarded, once.
 */
public final class Parcel {
  private static final String HANDED_OVER =
      "was handed over to Python. Finish with a batch before nextBatch or fill returns.";

  /** Stands in for the address of an empty tensor, which may be null. */
  private static final long NOWHERE = 64;

  public final Layout layout;

  /** The bytes of the blocks that its leases keep. */
  public final long bytes;

  /** The bytes of its tensors' elements, which truncation can make fewer than {@link #bytes}. */
  public final long payload;

  // What the epoch's record needs of the batch. Its worker sets these before it queues the parcel.
  public long fingerprint;
  public long rows;

  /** What its worker has left after it, or null if no state needs that. */
  public Task.Left left;

  private final long[] words;
  private final Lease.Receipt receipt;
  private List<Claim> claims = List.of();

  private Parcel(Layout layout, List<Tensor> tensors, Budget budget, boolean keep, Pack pack) {
    this.layout = layout;
    this.receipt = new Lease.Receipt(budget);
    int count = tensors.size();
    int length = 2 * count;
    for (Tensor tensor : tensors) {
      INSIDES.checkUsable(tensor);
      length += INSIDES.sizes(tensor).length;
    }
    words = new long[length];
    long kept = 0;
    long filled = 0;
    int leased = 0;
    try {
      for (int at = 2 * count; leased < count; leased++) {
        Tensor tensor = tensors.get(leased);
        for (long size : INSIDES.sizes(tensor)) {
          words[at++] = size;
        }
        if (pack != null && pack.has(leased)) {
          words[2 * leased] = Pack.NO_SLOT;
          words[2 * leased + 1] = pack.moveIn(leased, tensor);
          continue;
        }
        Lease lease = new Lease(layout.parts().get(leased).name(), INSIDES.block(tensor), receipt);
        if (budget != null) {
          watch(lease.block().claim());
        }
        words[2 * leased] = lease.open(tensor, keep);
        words[2 * leased + 1] = INSIDES.bytes(tensor) == 0 ? NOWHERE : INSIDES.address(tensor);
        kept += lease.block().bytes();
        filled += INSIDES.bytes(tensor);
      }
    } catch (RuntimeException | Error e) {
      endLeases(leased);
      throw e;
    }
    bytes = kept;
    payload = filled;
  }

  private void watch(Claim claim) {
    if (claim != null) {
      claims = claims.isEmpty() ? new ArrayList<>() : claims;
      claims.add(claim);
    }
  }

  /** Whether foreign memory in a loader's parcel has changed since its source gave it. */
  public boolean isOverwritten() {
    for (int i = 0; i < claims.size(); i++) {
      if (claims.get(i).isBroken()) {
        return true;
      }
    }
    return false;
  }

  /** Takes a loader's batch from Java. It reuses {@code previous} if the layout is equal. */
  public static Parcel seal(Batch batch, Allocator allocator, Budget budget, Layout previous) {
    Parcel parcel = collect(batch, allocator, budget, previous, false);
    INSIDES.end(batch, HANDED_OVER);
    return parcel;
  }

  /** Shares a batch that Java goes on using. */
  public static Parcel share(Batch batch) {
    return collect(batch, Allocator.UNLIMITED, null, null, true);
  }

  /** Takes one tensor from Java. */
  public static Parcel of(Tensor tensor) {
    Layout layout = new Layout(List.of(part("", Layout.Role.TENSOR, tensor)));
    return new Parcel(layout, List.of(tensor), null, false, null);
  }

  public String layoutJson() {
    return layout.toJson();
  }

  public long[] words() {
    return words;
  }

  /** Whether another parcel of the same layout, which had these words, had the same shapes. */
  public boolean hasShapesOf(long[] other) {
    int from = 2 * layout.parts().size();
    return other != null && Arrays.equals(words, from, words.length, other, from, other.length);
  }

  /** The bytes of a ragged field's values or offsets, or 0 if there is no such field. */
  public long bytesOf(String name, Allocator.RaggedPart which) {
    Layout.Role role =
        which == Allocator.RaggedPart.VALUES ? Layout.Role.VALUES : Layout.Role.OFFSETS;
    int at = 2 * layout.parts().size();
    for (Layout.Part part : layout.parts()) {
      if (part.role() == role && part.name().equals(name)) {
        return words[at] * INSIDES.width(part.dtype());
      }
      at += part.dimensions();
    }
    return 0;
  }

  /** Counts a loader's parcel as held by Python. */
  public void deliver() {
    receipt.deliver(bytes);
  }

  /** Ends the leases; the next sweep releases their memory. */
  public void discard() {
    endLeases(layout.parts().size());
  }

  private void endLeases(int count) {
    for (int i = 0; i < count; i++) {
      if (words[2 * i] != Pack.NO_SLOT) {
        Leases.end((int) words[2 * i]);
      }
    }
  }

  private static Parcel collect(
      Batch batch, Allocator allocator, Budget budget, Layout previous, boolean keep) {
    List<Layout.Part> parts = new ArrayList<>();
    List<Tensor> tensors = new ArrayList<>();
    List<Tensor> own = new ArrayList<>();
    try {
      synchronized (batch) {
        for (Map.Entry<String, Object> field : INSIDES.contents(batch).entrySet()) {
          String name = field.getKey();
          if (field.getValue() instanceof Tensor tensor) {
            parts.add(part(name, Layout.Role.TENSOR, tensor));
            tensors.add(tensor);
          } else if (field.getValue() instanceof Ragged ragged) {
            INSIDES.checkWhole(ragged);
            parts.add(part(name, Layout.Role.VALUES, ragged.values()));
            parts.add(part(name, Layout.Role.OFFSETS, ragged.offsets()));
            tensors.add(ragged.values());
            tensors.add(ragged.offsets());
          } else {
            Tensor text = Text.encode((TextRows) field.getValue(), allocator);
            own.add(text);
            boolean flat = field.getValue() instanceof Strings;
            parts.add(part(name, flat ? Layout.Role.STRINGS : Layout.Role.STRING_LISTS, text));
            tensors.add(text);
          }
        }
        Pack pack = Pack.of(parts, tensors, allocator);
        if (pack != null) {
          own.add(pack.tensor());
          parts.add(part("small fields", Layout.Role.PACK, pack.tensor()));
          tensors.add(pack.tensor());
        }
        boolean same = previous != null && previous.parts().equals(parts);
        return new Parcel(same ? previous : new Layout(parts), tensors, budget, keep, pack);
      }
    } finally {
      own.forEach(Tensor::close);
    }
  }

  private static Layout.Part part(String name, Layout.Role role, Tensor tensor) {
    return new Layout.Part(name, role, tensor.dtype(), INSIDES.sizes(tensor).length);
  }
}
