package org.pybridge.internal.adapters.objects;

import java.util.List;
import org.pybridge.internal.dataset.Findings;
import org.pybridge.internal.dataset.RowMethod;
import org.pybridge.internal.dataset.Scan;

/**
 * A hash of all of a stream that every rank reads whole, noted at each power of two and at the end.
 * It reads less of an example than the {@link FirstExamples} does, since each rank pays for every
 * one.
 */
final class RunningHash {
  private static final int FIRST_NOTED = 512;

  private final Sketch sketch;
  private final Findings findings;
  private long count;

  RunningHash(Scan scan, List<RowMethod.Call> calls) {
    sketch = new Sketch(calls, true, scan.selection());
    findings = Findings.of(scan.shard());
  }

  void add(Object example) {
    sketch.add(example);
    if (++count >= FIRST_NOTED && Long.bitCount(count) == 1) {
      noteHash("the first " + count);
    }
  }

  /** Takes the hash of {@link FirstExamples}. Python knows it by this name. */
  void noteFirst(long hash) {
    findings.note(Findings.Topic.SETTINGS, "first_examples", Long.toHexString(hash));
  }

  void end() {
    findings.note(Findings.Topic.EXAMPLES, "the number of examples", Long.toString(count));
    noteHash("all " + count);
  }

  private void noteHash(String which) {
    String name = "the hash of " + which + " examples";
    findings.note(Findings.Topic.EXAMPLES, name, Long.toHexString(sketch.hash()));
  }
}
