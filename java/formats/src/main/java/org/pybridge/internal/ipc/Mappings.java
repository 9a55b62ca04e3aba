package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.ipc.Catalog.Entry;

/**
 * The mapped files of a catalog, which its sources share so that each page is faulted in once.
 *
 * <p>A process may have only so many mappings, and the JVM dies if it cannot make one. So half of
 * them go to files that stay mapped, and a quarter to further files, for one batch at a time.
 */
final class Mappings {
  private static final int MOST = systemLimit();
  private static final Semaphore KEPT = new Semaphore(MOST / 2);
  private static final Semaphore BRIEF = new Semaphore(MOST / 4, true);
  private static final Map<Catalog, Mappings> OPEN = new HashMap<>();

  private final Catalog catalog;
  private final AtomicReferenceArray<MappedFile> files;

  /** For each list of columns, the arrays of each block of a file that stays mapped. */
  private final Map<List<String>, AtomicReferenceArray<ArrowArray[]>> arrays =
      new ConcurrentHashMap<>();

  /** Guarded by {@link #OPEN}. */
  private int users;

  private Mappings(Catalog catalog) {
    this.catalog = catalog;
    files = new AtomicReferenceArray<>(catalog.files.size());
  }

  /** The caller must {@link #release} the result. */
  static Mappings of(Catalog catalog) {
    synchronized (OPEN) {
      Mappings mappings = OPEN.computeIfAbsent(catalog, Mappings::new);
      mappings.users++;
      return mappings;
    }
  }

  void release() {
    synchronized (OPEN) {
      if (--users > 0) {
        return;
      }
      OPEN.remove(catalog);
    }
    for (int i = 0; i < files.length(); i++) {
      if (files.get(i) != null) {
        files.get(i).unmap();
        KEPT.release();
      }
    }
  }

  AtomicReferenceArray<ArrowArray[]> arraysOf(ChosenColumns choice) {
    return arrays.computeIfAbsent(
        choice.names, names -> new AtomicReferenceArray<>(catalog.blocks.size()));
  }

  /** Returns the file's lasting mapping, or null if there is no room for another. */
  MappedFile kept(Entry entry) throws IOException {
    MappedFile file = files.get(entry.number());
    if (file != null || !KEPT.tryAcquire()) {
      return file;
    }
    boolean added = false;
    try {
      file = new MappedFile(entry.input());
      added = files.compareAndSet(entry.number(), null, file);
      if (!added) {
        file.unmap();
      }
      return files.get(entry.number());
    } finally {
      KEPT.release(added ? 0 : 1);
    }
  }

  /** Waits for room to map that many further files, and returns what gives it back. */
  static Runnable reserveBriefly(int count) throws InterruptedException {
    if (count > MOST / 4) {
      throw new DataException(
          "A batch has rows of %d files that are not mapped yet, and a process may have %d mappings. Join the files into fewer, pass a smaller batch_size, or raise vm.max_map_count."
              .formatted(count, MOST));
    }
    BRIEF.acquire(count);
    return () -> BRIEF.release(count);
  }

  private static int systemLimit() {
    try {
      return Integer.parseInt(Files.readAllLines(Path.of("/proc/sys/vm/max_map_count")).get(0));
    } catch (IOException | RuntimeException e) {
      return 65_530; // Linux's default.
    }
  }
}
