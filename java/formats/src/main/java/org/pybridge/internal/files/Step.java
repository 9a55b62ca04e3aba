package org.pybridge.internal.files;

import java.io.IOException;

/** Some work that reads files. */
public interface Step<T> {
  T run() throws IOException;
}
