package org.pybridge.arrow;

import java.io.IOException;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** An endless reader of one column, which a test fills. */
class ScriptedReader extends ArrowReader {
  interface Script {
    /** Returns the number of rows. */
    int fill(FieldVector vector, int batch) throws IOException;
  }

  private final Field field;
  private final Script script;
  private int loaded;

  ScriptedReader(BufferAllocator allocator, Field field, Script script) {
    super(allocator);
    this.field = field;
    this.script = script;
  }

  @Override
  public boolean loadNextBatch() throws IOException {
    getVectorSchemaRoot().setRowCount(script.fill(getVectorSchemaRoot().getVector(0), loaded++));
    return true;
  }

  @Override
  public long bytesRead() {
    return 0;
  }

  @Override
  protected void closeReadSource() {}

  @Override
  protected Schema readSchema() {
    return new Schema(List.of(field));
  }
}
