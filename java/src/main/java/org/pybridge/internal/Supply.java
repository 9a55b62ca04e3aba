package org.pybridge.internal;

/** Where a pool gets its memory. It is called with no lock held, from any thread. */
public interface Supply {
  /** Of every address that {@link #allocate} returns. */
  long ALIGNMENT = 64;

  /** The C library's heap. */
  Supply MALLOC =
      new Supply() {
        @Override
        public long allocate(long bytes) {
          // The word before the aligned address remembers what to free.
          long base = RawMemory.allocate(bytes + ALIGNMENT);
          long address = (base + ALIGNMENT) & -ALIGNMENT;
          RawMemory.putLong(address - Long.BYTES, base);
          return address;
        }

        @Override
        public void free(long address) {
          RawMemory.free(RawMemory.getLong(address - Long.BYTES));
        }
      };

  long allocate(long bytes);

  void free(long address);
}
