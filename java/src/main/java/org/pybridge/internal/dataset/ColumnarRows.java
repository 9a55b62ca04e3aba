package org.pybridge.internal.dataset;

import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import org.pybridge.RowSource;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;

/** As {@link Columnar}, for the insides of a {@link RowSource}. Several threads may call it. */
@SuppressWarnings("try")
public interface ColumnarRows extends RowSource {
  /** Returns some rows, in that order, as a chunk that the caller closes. */
  Chunk read(long[] rows, Selection selection, Workspace space) throws Exception;

  /** Finds the insides of a public source, which so needs no public member for them. */
  final class Faces {
    private static final Map<RowSource, ColumnarRows> INSIDES =
        Collections.synchronizedMap(new WeakHashMap<>());

    private Faces() {}

    /** The face must equal only itself, and the insides must not refer to it. */
    public static void register(RowSource face, ColumnarRows insides) {
      INSIDES.put(face, insides);
    }

    /** Returns null for any other source, whose own {@code hashCode} is never called. */
    public static ColumnarRows behind(RowSource source) {
      return source.getClass().getName().startsWith("org.pybridge.") ? INSIDES.get(source) : null;
    }
  }
}
