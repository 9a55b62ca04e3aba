package org.pybridge.arrow;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.channels.ClosedByInterruptException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.NullVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.pybridge.Batch;
import org.pybridge.Tensor;
import org.pybridge.internal.Access;

class ArrowBatchesTest {
  private static final Field INTS = Field.nullable("x", new ArrowType.Int(32, true));
  private static final Field LISTS =
      new Field("x", FieldType.nullable(ArrowType.List.INSTANCE), List.of(INTS));

  private final BufferAllocator allocator = new RootAllocator();

  /** Where the reader last put its values. */
  private long address;

  @AfterEach
  void nothingLeaks() {
    assertEquals(0, allocator.getAllocatedMemory());
  }

  @Test
  void aReaderThatRefillsInPlaceIsSharedAndOverwritesNothing() throws IOException {
    try (Batch first = new Batch();
        Batch second = new Batch()) {
      try (ArrowBatches batches = batches(INTS, this::refill)) {
        for (Batch batch : List.of(first, second)) {
          assertTrue(batches.nextBatch(batch));
          assertEquals(address, batch.get("x").address());
        }
      }
      assertArrayEquals(new int[] {0, 1}, ints(first.get("x")));
      assertArrayEquals(new int[] {10, 11}, ints(second.get("x")));
    }
  }

  @Test
  void onlyAReaderThatIsNotArrowsOwnIsWatchedForRefills() throws IOException {
    ByteArrayOutputStream stream = new ByteArrayOutputStream();
    try (ArrowReader reader = new ScriptedReader(allocator, INTS, this::refill);
        ArrowStreamWriter writer =
            new ArrowStreamWriter(reader.getVectorSchemaRoot(), null, stream)) {
      reader.loadNextBatch();
      writer.writeBatch();
    }
    byte[] bytes = stream.toByteArray();
    assertEquals(0, claims(new ArrowStreamReader(new ByteArrayInputStream(bytes), allocator)));
    assertEquals(1, claims(new ArrowStreamReader(new ByteArrayInputStream(bytes), allocator) {}));
  }

  @Test
  void memoryThatTheReaderAlsoHoldsIsCopied() throws IOException {
    try (BufferAllocator other = allocator.newChildAllocator("other", 0, Long.MAX_VALUE)) {
      for (BufferAllocator owner : List.of(allocator, other)) {
        try (ArrowBuf scratch = owner.buffer(8);
            Batch first = new Batch();
            ArrowBatches batches =
                batches(
                    INTS,
                    (vector, batch) -> {
                      scratch.setInt(0, batch + 7);
                      return load(vector, scratch, 1);
                    })) {
          batches.nextBatch(first);
          assertEquals(1, batches.skip(1));
          assertArrayEquals(new int[] {7}, ints(first.get("x")));
        }
      }
    }
  }

  @Test
  void aSliceIsSharedOnlyIfItIsAligned() throws IOException {
    try (ArrowBatches batches =
        batches(
            INTS,
            (vector, offset) -> {
              try (ArrowBuf memory = allocator.buffer(16)) {
                memory.setInt(offset, 123_456_789);
                address = memory.memoryAddress() + offset;
                return load(vector, memory.slice(offset, 4), 1);
              }
            })) {
      for (int offset = 0; offset <= 4; offset++) {
        try (Batch batch = new Batch()) {
          batches.nextBatch(batch);
          assertArrayEquals(new int[] {123_456_789}, ints(batch.get("x")));
          assertEquals(offset % 4 == 0, batch.get("x").address() == address);
        }
      }
    }
  }

  @Test
  void anOwnedAllocatorClosesWithTheLastTensorOnAnyThread() throws IOException {
    Batch batch = new Batch();
    ArrowBatches batches =
        new ArrowBatches(new ScriptedReader(allocator, INTS, this::refill), allocator);
    batches.nextBatch(batch);
    batches.close();
    batches.close();
    allocator.assertOpen();
    assertNotEquals(0, allocator.getAllocatedMemory());
    CompletableFuture.runAsync(batch::close).join();
    assertThrows(IllegalStateException.class, allocator::assertOpen);
    assertThrows(IllegalStateException.class, () -> batches.skip(1));
  }

  @Test
  void theBufferOfAnInterruptedReadDoesNotFailClose() throws IOException {
    ArrowBuf[] lost = new ArrowBuf[1];
    ScriptedReader.Script interrupted =
        (vector, batch) -> {
          lost[0] = allocator.buffer(8);
          throw new ClosedByInterruptException();
        };
    try (ArrowBatches batches =
        new ArrowBatches(new ScriptedReader(allocator, INTS, interrupted), allocator)) {
      assertThrows(ClosedByInterruptException.class, () -> batches.skip(1));
    }
    lost[0].close();
  }

  @Test
  void aSlicedListStartsAtItsFirstOffset() throws IOException {
    try (Batch batch = new Batch();
        ArrowBatches batches = batches(LISTS, (vector, n) -> list(vector, 2, 2, 4))) {
      batches.nextBatch(batch);
      assertArrayEquals(new int[] {2, 3}, ints(batch.getRagged("x").values()));
      long[] offsets = new long[3];
      batch.getRagged("x").offsets().get(0, offsets);
      assertArrayEquals(new long[] {0, 0, 2}, offsets);
    }
  }

  @Test
  void fallingOffsetsAreRefused() throws IOException {
    try (Batch batch = new Batch();
        ArrowBatches batches = batches(LISTS, (vector, n) -> list(vector, 1, 4, 2))) {
      Exception e = assertThrows(IllegalArgumentException.class, () -> batches.nextBatch(batch));
      assertTrue(
          e.getMessage().contains("\"x\" is malformed: it has the offset 4"), e.getMessage());
    }
  }

  @Test
  void eachBatchHasTheColumnsOfItsOwnRoot() throws IOException {
    try (VectorSchemaRoot first = VectorSchemaRoot.of(new NullVector("x", 1), single("y", 10));
        VectorSchemaRoot second =
            VectorSchemaRoot.of(single("y", 20), single("x", 2), single("z", 7));
        Batch batch = new Batch()) {
      List<VectorSchemaRoot> roots = List.of(first, second);
      ArrowReader chain =
          new ScriptedReader(allocator, INTS, null) {
            private int loaded;

            @Override
            public boolean loadNextBatch() {
              return ++loaded <= roots.size();
            }

            @Override
            public VectorSchemaRoot getVectorSchemaRoot() {
              return roots.get(loaded - 1);
            }
          };
      try (ArrowBatches batches = new ArrowBatches(chain);
          Batch earlier = new Batch()) {
        batches.nextBatch(earlier);
        batches.nextBatch(batch);
        assertArrayEquals(new int[] {10}, ints(earlier.get("y")));
      }
      assertArrayEquals(new int[] {2}, ints(batch.get("x")));
      assertArrayEquals(new int[] {20}, ints(batch.get("y")));
      assertArrayEquals(new int[] {7}, ints(batch.get("z")));
    }
  }

  @Test
  void anEmptyListNeedsNoOffsets() throws IOException {
    try (Batch batch = new Batch();
        ArrowBatches batches = batches(LISTS, (vector, n) -> 0)) {
      batches.nextBatch(batch);
      assertEquals(0, batch.getRagged("x").rows());
    }
  }

  @Test
  void aTensorThatTheBatchRefusesIsReleased() throws IOException {
    try (Batch batch = new Batch();
        ArrowBatches batches = batches(INTS, this::refill)) {
      batch.putStrings("x", List.of());
      assertThrows(IllegalArgumentException.class, () -> batches.nextBatch(batch));
    }
  }

  private ArrowBatches batches(Field field, ScriptedReader.Script script) {
    return new ArrowBatches(new ScriptedReader(allocator, field, script));
  }

  /** How many tensors of a reader's first batch are claimed. They must be the reader's memory. */
  private int claims(ArrowReader reader) throws IOException {
    try (Batch batch = new Batch()) {
      try (ArrowBatches batches = new ArrowBatches(reader)) {
        batches.nextBatch(batch);
      }
      assertNotEquals(0, allocator.getAllocatedMemory());
      assertArrayEquals(new int[] {0, 1}, ints(batch.get("x")));
      return Access.INSIDES.claim(batch, true).size();
    }
  }

  private IntVector single(String name, int value) {
    IntVector vector = new IntVector(name, allocator);
    vector.setSafe(0, value);
    vector.setValueCount(1);
    return vector;
  }

  private int refill(FieldVector vector, int batch) {
    if (batch == 0) {
      vector.allocateNew();
    }
    ((IntVector) vector).set(0, 10 * batch);
    ((IntVector) vector).set(1, 10 * batch + 1);
    address = vector.getDataBufferAddress();
    return 2;
  }

  private int load(FieldVector vector, ArrowBuf data, int rows) {
    vector.loadFieldBuffers(new ArrowFieldNode(rows, 0), List.of(allocator.getEmpty(), data));
    return rows;
  }

  /** Lists over the values null, 1, 2, 3. */
  private int list(FieldVector vector, int... offsets) {
    IntVector values = (IntVector) ((ListVector) vector).getDataVector();
    for (int i = 1; i < 4; i++) {
      values.setSafe(i, i);
    }
    try (ArrowBuf buffer = allocator.buffer(4L * offsets.length)) {
      for (int i = 0; i < offsets.length; i++) {
        buffer.setInt(4L * i, offsets[i]);
      }
      return load(vector, buffer, offsets.length - 1);
    }
  }

  private static int[] ints(Tensor tensor) {
    int[] values = new int[(int) tensor.numel()];
    tensor.get(0, values);
    return values;
  }
}
