package org.pybridge.internal.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.stream.Stream;
import org.pybridge.internal.memory.Mapping;

/**
 * The way to one file's bytes. {@code toString} names it in errors, and two are equal only if they
 * have the same bytes. Several threads may call it.
 */
public interface InputFile {
  /** The bytes from {@code start} up to {@code end}. */
  record Range(long start, long end) {}

  long length();

  /** Whether each read that was not foreseen waits for a request. */
  default boolean isRemote() {
    return false;
  }

  /** Throws if the file has changed. The caller closes the result. */
  Handle open() throws IOException;

  default IOException changed() {
    return new IOException(
        this
            + " has changed or was cut short while it was being read. Leave the files as they are"
            + " while a loader has them, and make a new one for new data.");
  }

  /** The open file, for one thread. */
  interface Handle extends Closeable {
    /** Fills the rest of a buffer. It is corruption if the file has shrunk. */
    void read(long position, ByteBuffer into) throws IOException;

    /**
     * Returns bytes off the heap with no copy, if it holds them in one piece; else null. They must
     * not be changed, and last until the thread next uses any handle, or allocates.
     */
    default ByteBuffer lend(long position, int length) {
      return null;
    }

    /**
     * Says that some short ranges will be read soon. One that reads at once never looks at them.
     */
    default void expect(Stream<Range> ranges) {}

    /** Returns bytes that outlast the handle, whose numbers are little-endian. */
    default ByteBuffer bytes(long position, int length) throws IOException {
      ByteBuffer bytes = ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
      read(position, bytes);
      return bytes.flip();
    }

    /** Returns each byte as one character. */
    default String text(long position, int length) throws IOException {
      return ISO_8859_1.decode(bytes(position, length)).toString();
    }

    Mapping map() throws IOException;

    /**
     * Lets a copy take the file's place from now on. It is told by samples, and by all the bytes
     * from {@code footer} on.
     *
     * @return a hash of those, which saved states hold
     */
    long allowCopies(long footer) throws IOException;

    /**
     * Throws if the file has been written to since it was opened. One that was only removed or
     * replaced has not. Any thread may ask, also after {@code close}.
     */
    void checkUnwritten() throws IOException;
  }
}
