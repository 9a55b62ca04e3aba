package org.pybridge;

import java.util.List;
import java.util.Map;
import org.pybridge.internal.Access;
import org.pybridge.internal.memory.Allocator;
import org.pybridge.internal.memory.Block;
import org.pybridge.internal.memory.Claim;
import org.pybridge.internal.memory.Writes;

/** Implements {@link Access}, which constructs it by name. It only delegates. */
final class Insides implements Access {
  @Override
  public int width(DType dtype) {
    return dtype.width;
  }

  @Override
  public boolean wasIgnored(Shard shard) {
    return shard.wasIgnored();
  }

  @Override
  public Batch newBatch(Allocator allocator) {
    return new Batch(allocator);
  }

  @Override
  public Map<String, Object> contents(Batch batch) {
    return batch.contents();
  }

  @Override
  public Allocator allocator(Batch batch) {
    return batch.allocator;
  }

  @Override
  public void note(Batch batch, String name, Object element, boolean rounded) {
    if (valuesOf(batch.field(name, Object.class)) instanceof Tensor tensor) {
      tensor.storedType = element;
      tensor.rounded |= rounded;
    }
  }

  @Override
  public Object notedType(Object field) {
    return valuesOf(field) instanceof Tensor tensor ? tensor.storedType : null;
  }

  /** Also once they are handed over, as when several fields are made of one column. */
  private static Object valuesOf(Object field) {
    return field instanceof Ragged ragged ? ragged.parts().get(0) : field;
  }

  @Override
  public boolean isRounded(Object field) {
    return valuesOf(field) instanceof Tensor tensor && tensor.rounded;
  }

  @Override
  public long rows(Batch batch) {
    return batch.rows();
  }

  @Override
  public void add(Batch batch, String name, Tensor tensor) {
    tensor.owner = batch;
    batch.addOrRelease(name, tensor);
  }

  @Override
  public void addRagged(Batch batch, String name, Tensor values, Tensor offsets) {
    batch.addOrRelease(name, new Ragged(values, offsets, Allocator.UNLIMITED));
  }

  @Override
  public List<Claim> claim(Batch batch, boolean always) {
    return batch.claimAll(always);
  }

  @Override
  public void end(Batch batch, String reason) {
    batch.end(reason);
  }

  @Override
  public void checkWhole(Ragged ragged) {
    ragged.checkWhole();
  }

  @Override
  public Tensor newTensor(DType dtype, long[] shape, long numel, Block block) {
    return new Tensor(dtype, shape, numel, block);
  }

  @Override
  public void checkUsable(Tensor tensor) {
    tensor.checkUsable();
  }

  @Override
  public long address(Tensor tensor) {
    tensor.allowUntrackedWrites();
    return tensor.address;
  }

  @Override
  public long bytes(Tensor tensor) {
    return tensor.bytes();
  }

  @Override
  public long[] sizes(Tensor tensor) {
    return tensor.sizes();
  }

  @Override
  public Writes.Missing unwritten(Tensor tensor) {
    return tensor.unwritten();
  }

  @Override
  public boolean wasWritten(Tensor tensor) {
    return tensor.wasWritten();
  }

  @Override
  public boolean isRaggedPart(Tensor tensor) {
    return tensor.owner instanceof Ragged;
  }

  @Override
  public Block block(Tensor tensor) {
    return tensor.block();
  }

  @Override
  public Block retain(Tensor tensor) {
    return tensor.retain();
  }

  @Override
  public Block handOver(Tensor tensor) {
    return tensor.handOver();
  }

  @Override
  public Block handOver(DeviceTensor tensor) {
    return tensor.handOver();
  }

  @Override
  public void guard(Tensor tensor) {
    tensor.guard();
  }

  @Override
  public void release(Object handle, String reason) {
    if (handle instanceof Tensor tensor) {
      tensor.release(reason);
    } else {
      ((DeviceTensor) handle).release(reason);
    }
  }

  @Override
  public Object dataset(JdbcSource source) {
    return source.dataset();
  }
}
