package org.pybridge.internal.methods;

import static java.lang.constant.ConstantDescs.DEFAULT_NAME;

import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.concurrent.CancellationException;
import java.util.random.RandomGenerator;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.adapters.objects.Collector;
import org.pybridge.internal.adapters.values.ValueType;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.dataset.RowMethod;
import org.pybridge.internal.dataset.RowRandom;

/**
 * Calls one method for each row of a chunk.
 *
 * <p>Each method gets a copy of the class {@link Template}, in which the handle that makes a row
 * and calls the method is a constant. The JIT then compiles the loop as if it were written by hand,
 * and often allocates no row. All workers and epochs use that one copy.
 */
abstract class Loop {
  /**
   * One chunk's calls.
   *
   * @param random null unless the method takes one
   * @param kept gets the numbers of the rows that are left; null if the method drops none
   */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  record Run(
      RowMethod.Call call, Cell[] cells, RowRandom random, Chunk chunk, int rows, int[] kept) {

    RuntimeException failure(Throwable thrown, int row) {
      if (thrown instanceof OutOfMemoryError full) {
        throw full;
      }
      return thrown instanceof DataException bad
          ? new DataException(call.method().title() + ": " + bad.predicate(chunk.rowName(row)))
          : call.method().failure(chunk.rowName(row), thrown);
    }
  }

  /** {@code maker} is that of the method's {@link RowClass}. */
  static Loop of(RowMethod method, MethodHandle maker) {
    return (Loop)
        method.prepared().updateAndGet(known -> known == null ? copy(method, maker) : known);
  }

  /** Returns how many rows are left. */
  abstract int filter(Run run);

  /** Returns how many rows are left. The collector is null if no result is wanted. */
  abstract int map(Run run, Collector collector);

  private static Object copy(RowMethod method, MethodHandle maker) {
    MethodHandle call = MethodHandles.collectArguments(method.handle(), 1, maker);
    try (InputStream bytes = Loop.class.getResourceAsStream("Loop$Template.class")) {
      return MethodHandles.lookup()
          .defineHiddenClassWithClassData(bytes.readAllBytes(), call, true)
          .lookupClass()
          .getDeclaredConstructor()
          .newInstance();
    } catch (IOException | ReflectiveOperationException e) {
      throw new LinkageError("pybridge.jar cannot be read", e);
    }
  }

  /** Only its copies are used. They are no nestmates of this class, and can have no lambdas. */
  static final class Template extends Loop {
    private static final MethodHandle CALL = classData();

    @Override
    int filter(Run run) {
      Object state = run.call().state();
      Cell[] cells = run.cells();
      RowRandom random = run.random();
      int[] kept = run.kept();
      int count = 0;
      for (int row = 0, rows = run.rows(); row < rows; row++) {
        kept[count] = row;
        count += (Boolean) call(run, state, cells, random, row) ? 1 : 0;
      }
      return count;
    }

    @Override
    int map(Run run, Collector collector) {
      Object state = run.call().state();
      Cell[] cells = run.cells();
      RowRandom random = run.random();
      int[] kept = run.kept();
      int count = 0;
      for (int row = 0, rows = run.rows(); row < rows; row++) {
        Object result = call(run, state, cells, random, row);
        if (kept != null) {
          kept[count] = row;
          result = ValueType.unwrap(result);
        }
        if (result == null) {
          continue;
        }
        count++;
        try {
          if (collector != null) {
            collector.add(result);
          }
        } catch (DataException | LoaderException | CancellationException own) {
          throw own;
        } catch (Throwable t) {
          throw run.failure(t, row); // From a getter of the result's.
        }
      }
      return count;
    }

    /**
     * Never returns null. The run's members come apart, so that the loop reads each once. The
     * generator is an {@code Object}, since the JIT inlines no method that names an unloaded class.
     */
    private static Object call(Run run, Object state, Cell[] cells, Object random, int row) {
      RandomGenerator numbers =
          random == null ? null : ((RowRandom) random).at(run.chunk().place(row));
      Object result;
      try {
        result = (Object) CALL.invokeExact(state, cells, (long) row, numbers);
      } catch (Throwable t) {
        throw run.failure(t, row);
      }
      if (result == null) {
        throw run.call().method().nullResult(run.chunk().rowName(row));
      }
      return result;
    }

    private static MethodHandle classData() {
      try {
        return MethodHandles.classData(MethodHandles.lookup(), DEFAULT_NAME, MethodHandle.class);
      } catch (IllegalAccessException e) {
        throw new LinkageError("A class has access to its own data", e);
      }
    }
  }
}
