package org.pybridge.internal.ipc;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.Conversion;
import org.pybridge.internal.arrow.Faults;
import org.pybridge.internal.arrow.Runs;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.ipc.Catalog.Block;

/**
 * One batch's reads of mapped files.
 *
 * <p>Another process may cut a file at any moment. The JVM then lets a read go on with any value,
 * and throws later. So the conversion checks each offset that it reads, nothing outside a visit
 * points into a mapping, and a visit counts only if its files are whole afterwards.
 */
final class Visit implements AutoCloseable {
  /** A file is due after this long for each file there is: a thousand checks a second in all. */
  private static final long NANOS_A_FILE = 1_000_000;

  private final Catalog catalog;
  private final Runs runs;

  /** The blocks that have the rows, in the order that {@link #runs} number them. */
  private final int[] blocks;

  private final List<MappedFile> files = new ArrayList<>();

  /** The files that are mapped for this visit alone, by number. */
  private final Map<Integer, MappedFile> brief = new HashMap<>();

  private Runnable unreserve = () -> {};

  Visit(Catalog catalog, long[] rows) {
    this.catalog = catalog;
    int most = Math.min(rows.length, catalog.blocks.size());
    int[] found = new int[most];
    int count = 0;
    // An open hash table, from a block to 1 + its place in found.
    int[] places = new int[Integer.highestOneBit(Math.max(most, 1)) << 2];
    Runs.Builder builder = new Runs.Builder(rows.length);
    for (long row : rows) {
      if (row < 0 || row >= catalog.rows()) {
        throw new IndexOutOfBoundsException(
            "There is no row %d: the files have %d.".formatted(row, catalog.rows()));
      }
      int block = catalog.blockOf(row);
      int slot = block & places.length - 1;
      while (places[slot] != 0 && found[places[slot] - 1] != block) {
        slot = slot + 1 & places.length - 1;
      }
      if (places[slot] == 0) {
        found[count++] = block;
        places[slot] = count;
      }
      builder.add(places[slot] - 1, row - catalog.startOf(block), 1);
    }
    runs = builder.build(null).singlyIfShort();
    blocks = Arrays.copyOf(found, count);
  }

  /** Copies the rows into a chunk. */
  void copy(Mappings mappings, ChosenColumns choice, Conversion conversion) throws Exception {
    MappedFile[] homes = map(mappings);
    try {
      checkWhole();
      try {
        ArrowArray[][] table = load(homes, mappings.arraysOf(choice), choice);
        choice.convert(conversion, column -> runs.over(table[column]));
      } finally {
        checkWhole();
      }
    } catch (InternalError fault) {
      throw explain(fault);
    }
    checkUnwritten();
  }

  @Override
  public void close() {
    brief.values().forEach(MappedFile::unmap);
    unreserve.run();
  }

  /** Returns each block's file. */
  private MappedFile[] map(Mappings mappings) throws IOException, InterruptedException {
    MappedFile[] homes = new MappedFile[blocks.length];
    Map<Integer, InputFile> others = new HashMap<>();
    for (int i = 0; i < blocks.length; i++) {
      Catalog.Entry entry = catalog.blocks.get(blocks[i]).file();
      homes[i] = mappings.kept(entry);
      if (homes[i] == null) {
        others.put(entry.number(), entry.input());
      }
    }
    if (!others.isEmpty()) {
      unreserve = Mappings.reserveBriefly(others.size());
      for (Map.Entry<Integer, InputFile> other : others.entrySet()) {
        brief.put(other.getKey(), new MappedFile(other.getValue()));
      }
    }
    BitSet seen = new BitSet();
    for (int i = 0; i < blocks.length; i++) {
      int number = catalog.blocks.get(blocks[i]).file().number();
      // Another thread may have found room for a file meanwhile. A visit keeps to one mapping.
      homes[i] = others.isEmpty() ? homes[i] : brief.getOrDefault(number, homes[i]);
      if (!seen.get(number)) {
        seen.set(number);
        files.add(homes[i]);
      }
    }
    return homes;
  }

  /** Returns for each column the array of each block. */
  private ArrowArray[][] load(
      MappedFile[] homes, AtomicReferenceArray<ArrowArray[]> known, ChosenColumns choice)
      throws IOException {
    ArrowArray[][] table = new ArrowArray[choice.names.size()][blocks.length];
    for (int i = 0; i < blocks.length; i++) {
      ArrowArray[] arrays = known.get(blocks[i]);
      if (arrays == null) {
        Block block = catalog.blocks.get(blocks[i]);
        arrays = homes[i].load(block, choice);
        if (!brief.containsKey(block.file().number())) {
          known.set(blocks[i], arrays);
        }
      }
      for (int column = 0; column < arrays.length; column++) {
        table[column][i] = arrays[column];
      }
    }
    return table;
  }

  /**
   * A file that was written over has its old length again. Asking after each would cost too much,
   * so this asks after one, and after those that are due.
   */
  private void checkUnwritten() throws IOException {
    long now = System.nanoTime();
    int chosen = ThreadLocalRandom.current().nextInt(Math.max(files.size(), 1));
    for (int i = 0; i < files.size(); i++) {
      MappedFile file = files.get(i);
      if (i == chosen || now - file.foundUnwritten >= NANOS_A_FILE * catalog.files.size()) {
        file.handle.checkUnwritten();
        file.foundUnwritten = now;
      }
    }
  }

  /**
   * Throws the {@link InternalError} of any read that has faulted. While a file is being cut, one
   * page may fault though the last is still there, so a whole file does not rule that out.
   */
  private void checkWhole() throws IOException {
    MappedFile cut = null;
    for (int i = 0; cut == null && i < files.size(); i++) {
      cut = files.get(i).isWhole() ? null : files.get(i);
    }
    Faults.throwPending();
    if (cut != null) {
      throw cut.input.changed();
    }
  }

  /** A fault does not say which file it was in. */
  private IOException explain(InternalError fault) throws IOException {
    for (MappedFile file : files) {
      file.handle.checkUnwritten();
    }
    return new IOException(
        "One of the mapped files %s could not be read: it was cut short, or its storage has failed. Check it, and make a new loader."
            .formatted(Selection.list(files.stream().map(one -> one.input.toString()).toList())),
        fault);
  }
}
