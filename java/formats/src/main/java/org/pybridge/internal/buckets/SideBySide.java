package org.pybridge.internal.buckets;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.python.Stores;

/** Reads the metadata of many files: in turn on a disk, and many at once from a bucket. */
public final class SideBySide {
  public interface Step<T> {
    T of(int file) throws IOException;
  }

  private static final int THREADS = 64;

  private SideBySide() {}

  /** Returns each file's result, or throws the first file's failure. */
  public static <T> List<T> each(List<InputFile> files, Step<T> step) throws IOException {
    List<T> results = new ArrayList<>();
    if (files.isEmpty() || !files.get(0).isRemote()) {
      while (results.size() < files.size()) {
        results.add(step.of(results.size()));
      }
      return results;
    }
    ExecutorService pool =
        Executors.newFixedThreadPool(THREADS, Stores.threads("pybridge-metadata"));
    try {
      List<Future<T>> futures =
          IntStream.range(0, files.size()).mapToObj(i -> pool.submit(() -> step.of(i))).toList();
      for (Future<T> future : futures) {
        Stores.showProgress(pool, results.size(), files.size() - results.size());
        results.add(future.get());
      }
      return results;
    } catch (ExecutionException e) {
      if (e.getCause() instanceof IOException reading) {
        throw reading;
      } else if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw (RuntimeException) e.getCause();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("Interrupted while it read the files' metadata");
    } finally {
      pool.shutdownNow();
      Stores.showProgress(pool, results.size(), 0);
    }
  }
}
