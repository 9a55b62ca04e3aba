package org.pybridge.internal.files;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Objects;
import java.util.zip.CRC32;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.memory.Mapping;

/** A file of this machine, as it was when it was found. */
public final class LocalFile implements InputFile {
  /** {@code key} tells a file from another that takes its name. */
  private record Stamp(long size, FileTime modified, Object key) {
    static Stamp of(Path path) throws IOException {
      try {
        BasicFileAttributes now = Files.readAttributes(path, BasicFileAttributes.class);
        if (now.isDirectory()) {
          throw new IOException(path + " is a folder. Name a file in it.");
        }
        return new Stamp(now.size(), now.lastModifiedTime(), now.fileKey());
      } catch (NoSuchFileException e) {
        throw new IOException(path + " does not exist. Restore it, or leave it out.", e);
      }
    }

    boolean showsWriteSince(Stamp earlier) {
      return Objects.equals(key, earlier.key) && !equals(earlier);
    }
  }

  private record Sample(long footer, long sum) {}

  private static final int SAMPLE_BYTES = 8 << 10;

  /** Larger metadata is mapped, so that a wrong length in a large file costs no memory. */
  private static final int MOST_ON_HEAP = 16 << 20;

  private final Path path;
  private final String name;
  private final Stamp found;

  /**
   * Its path, its stamp and its change time. The last shows a write that kept the size and the
   * time, as {@code cp -p} may, and also a chmod.
   */
  private final List<Object> identity;

  /** Null while no copy may take its place. */
  private volatile Sample sample;

  public LocalFile(Path path) throws IOException {
    this(path, path.toString());
  }

  /** {@code name} is what errors call it. */
  public LocalFile(Path path, String name) throws IOException {
    this.path = path;
    this.name = name;
    found = Stamp.of(path);
    identity = List.of(path, found, Files.getAttribute(path, "unix:ctime"));
  }

  @Override
  public long length() {
    return found.size;
  }

  @Override
  public Handle open() throws IOException {
    Opened file = new Opened();
    try {
      if (file.channel.size() != found.size || !(file.stamp.equals(found) || file.isCopy())) {
        throw changed();
      }
      return file;
    } catch (IOException | RuntimeException | Error e) {
      try (file) {
        throw e;
      }
    }
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof LocalFile file && identity.equals(file.identity);
  }

  @Override
  public int hashCode() {
    return found.hashCode();
  }

  @Override
  public String toString() {
    return name;
  }

  private final class Opened implements Handle {
    private final Stamp stamp = Stamp.of(path);
    private final FileChannel channel = FileChannel.open(path);

    Opened() throws IOException {}

    @Override
    public void read(long position, ByteBuffer into) throws IOException {
      while (into.hasRemaining()) {
        int count = channel.read(into, position);
        if (count < 0) {
          throw DataException.corrupt(
              "it had %d bytes when opened, and has shrunk since", found.size);
        }
        position += count;
      }
    }

    @Override
    public ByteBuffer bytes(long position, int length) throws IOException {
      return length > MOST_ON_HEAP
          ? channel.map(FileChannel.MapMode.READ_ONLY, position, length).order(LITTLE_ENDIAN)
          : Handle.super.bytes(position, length);
    }

    @Override
    public Mapping map() throws IOException {
      return Mapping.of(channel, found.size);
    }

    @Override
    public long allowCopies(long footer) throws IOException {
      sample = new Sample(footer, sum(footer));
      return sample.sum;
    }

    @Override
    public void checkUnwritten() throws IOException {
      Stamp now;
      try {
        now = Stamp.of(path);
      } catch (IOException gone) {
        return;
      }
      if (now.showsWriteSince(stamp)) {
        throw changed();
      }
    }

    @Override
    public void close() throws IOException {
      channel.close();
    }

    private boolean isCopy() throws IOException {
      return sample != null && !stamp.showsWriteSince(found) && sum(sample.footer) == sample.sum;
    }

    /** Of the start and the middle too, since other rows may have the same footer. */
    private long sum(long footer) throws IOException {
      CRC32 sum = new CRC32();
      long size = found.size;
      ByteBuffer block = ByteBuffer.allocate((int) Math.min(size, 2 * SAMPLE_BYTES));
      long tail = Math.min(footer, size - block.capacity());
      add(0, Math.min(SAMPLE_BYTES, tail), block, sum);
      add(size / 2, Math.min(size / 2 + SAMPLE_BYTES, tail), block, sum);
      add(tail, size, block, sum);
      return sum.getValue();
    }

    private void add(long start, long end, ByteBuffer block, CRC32 sum) throws IOException {
      for (long at = start; at < end; at += block.limit()) {
        read(at, block.clear().limit((int) Math.min(block.limit(), end - at)));
        sum.update(block.flip());
      }
    }
  }
}
