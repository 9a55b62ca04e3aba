package org.pybridge.internal.adapters.sources;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.pybridge.Conditions.until;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.Shard;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Traits;

@SuppressWarnings("try")
final class DatasetIteratorTest {
  /** Its read waits until the test lets it go, and then says that the data has ended. */
  private static class Waiting implements Dataset, Dataset.Reader {
    final List<String> events = new CopyOnWriteArrayList<>();
    final CountDownLatch letGo = new CountDownLatch(1);

    @Override
    public Traits traits() {
      return Traits.SPLITS;
    }

    @Override
    public Reader reader(Scan scan) {
      return this;
    }

    @Override
    public ChunkReader open(int split, long row) {
      return wanted -> {
        events.add("reading");
        letGo.await();
        events.add("returned");
        return null;
      };
    }

    @Override
    public void cancel() {
      events.add("cancelled");
    }

    @Override
    public void close() {
      events.add("closed");
    }
  }

  @Test
  void closingCancelsAReadAndFreesNothingUntilItHasReturned() throws Exception {
    Waiting dataset = new Waiting();
    BatchIterator iterator = new DatasetIterator("Waiting", dataset, Shard.of(0, 1, 0, 0));
    FutureTask<Boolean> read =
        new FutureTask<>(
            () -> {
              try (Batch batch = new Batch()) {
                return iterator.nextBatch(batch);
              }
            });
    new Thread(read).start();
    until("it reads", () -> dataset.events.contains("reading"));

    FutureTask<Void> close =
        new FutureTask<>(
            () -> {
              iterator.close();
              return null;
            });
    Thread closing = new Thread(close);
    closing.start();
    until("it is cancelled", () -> dataset.events.contains("cancelled"));
    until("close() waits", () -> closing.getState() == Thread.State.BLOCKED || close.isDone());
    dataset.letGo.countDown();
    close.get();

    assertEquals(
        List.of("reading", "cancelled", "returned", "cancelled", "closed"), dataset.events);
    Throwable thrown = assertThrows(ExecutionException.class, read::get).getCause();
    assertTrue(thrown.getMessage().contains("is closed"), thrown.toString());
  }

  @Test
  void anErrorIsThrownAgainInPlaceOfTheRowsAfterIt() throws Exception {
    Dataset failing =
        new Waiting() {
          @Override
          public ChunkReader open(int split, long row) {
            return wanted -> {
              throw new StackOverflowError();
            };
          }
        };
    try (BatchIterator iterator = new DatasetIterator("Failing", failing, Shard.of(0, 1, 0, 0));
        Batch batch = new Batch()) {
      Error first = assertThrows(Error.class, () -> iterator.nextBatch(batch));
      assertSame(first, assertThrows(Error.class, () -> iterator.nextBatch(batch)));
    }
  }
}
