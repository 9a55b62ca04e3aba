package org.pybridge.internal.memory;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.pybridge.internal.Access.INSIDES;

import java.lang.ref.Reference;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.pybridge.DType;
import org.pybridge.NoLeaks;
import org.pybridge.Tensor;

/** A tensor that two threads have used, and that one of a source's helpers closes. */
@ExtendWith(NoLeaks.class)
final class QuarantineTest {
  private static final int SIZE = 12_345;

  private final ForkJoinPool helpers = new ForkJoinPool(1);
  private final Quarantine worker = new Quarantine();
  private final Tensor tensor;

  QuarantineTest() throws InterruptedException {
    Pool.SHARED.trim();
    Thread thread = new Thread(worker::watchThisThread);
    thread.start();
    thread.join();
    tensor = Tensor.empty(DType.INT8, SIZE);
  }

  @AfterEach
  @SuppressWarnings("ReachabilityFenceUsage")
  void end() {
    worker.unwatch();
    helpers.shutdown();
    Reference.reachabilityFence(tensor);
  }

  @Test
  void aClosedTensorIsReusedOnceTheCallHasReturned() {
    worker.calling();
    closeInATask(tensor);
    assertFalse(isReused());
    worker.returned();
    assertTrue(isReused());
  }

  @Test
  void aClosedTensorIsNotReusedIfTheCallThrew() {
    worker.calling();
    closeInATask(tensor);
    worker.threw();
    assertFalse(isReused());
  }

  @Test
  void aClosedTensorIsNotReusedIfItsHelperOutlivedAFailedCall() {
    worker.calling();
    worker.threw();
    worker.calling();
    closeInATask(tensor);
    worker.returned();
    assertFalse(isReused());
  }

  @Test
  void aClosedTensorIsNotReusedIfNoCallCanVouchForIt() {
    closeInATask(tensor);
    assertFalse(isReused());
  }

  @Test
  void anOwnerThatAPlainThreadClosesIsNotKeptWaiting() {
    AtomicInteger closes = new AtomicInteger();
    worker.calling();
    Tensor view =
        Tensor.wrap(tensor.address(), DType.INT8, tensor.shape(), closes::incrementAndGet);
    CompletableFuture.runAsync(view::close, task -> new Thread(task).start()).join();
    assertEquals(1, closes.get());
    tensor.close();
    worker.returned();
  }

  private void closeInATask(Tensor closing) {
    CompletableFuture.runAsync(closing::close, helpers).join();
  }

  private boolean isReused() {
    try (Tensor next = Tensor.empty(DType.INT8, SIZE)) {
      return INSIDES.address(next) == INSIDES.address(tensor);
    }
  }
}
