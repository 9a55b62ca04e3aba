package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import org.pybridge.arrow.ArrowRows;

/** Gives {@code sources.arrow} the class that reads some files. */
public final class Readers implements Supplier<Class<?>> {
  private final boolean compressed;

  public Readers(List<String> paths) throws IOException {
    compressed = Catalog.of(paths.stream().map(Path::of).toList()).compressed() != null;
  }

  @Override
  public Class<?> get() {
    return compressed ? DealtFiles.class : ArrowRows.class;
  }
}
