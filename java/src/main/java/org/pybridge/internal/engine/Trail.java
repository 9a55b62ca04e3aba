package org.pybridge.internal.engine;

import java.util.Arrays;
import java.util.HexFormat;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.pybridge.internal.Check;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.Provenance;
import org.pybridge.internal.dataset.Findings;
import org.pybridge.internal.dataset.Plan;
import org.pybridge.internal.pipeline.Staging;
import org.pybridge.internal.place.Extent;
import org.pybridge.internal.place.Walk;

/**
 * What one epoch has given so far. A saved state holds that as its <em>order</em>, which a resume
 * must arrive at again: {@code "rank:sum.1+files"}, with either part or none.
 *
 * <ul>
 *   <li>The sum is of the batches' fingerprints, if a resume would replay them. It lacks the ".1"
 *       in releases that read a decimal of scale 0 as float64.
 *   <li>The files are those that the workers have opened. Only workers that have had a turn count,
 *       so that timing changes no state.
 * </ul>
 *
 * <p>Any thread may call it. It holds no memory of the epoch, so Python may keep it.
 */
public final class Trail {
  /**
   * A trainer, or a copy to a device, reads fewer batches than half of this ahead of the saved
   * place. The other half keeps a reader clear of the slots that are being written.
   */
  private static final int REMEMBERED = 512;

  private static final String REVISION = ".1";

  public final Plan plan;
  public final Check check;

  /** The rows that {@code drop_last} has left out. */
  public final AtomicLong dropped;

  final Standings standings;

  /** Each worker's, if there are several ranks; else none. */
  final Findings[] findings;

  private final Provenance[] workers;
  private final long[] files;
  private volatile boolean fingerprinted;
  private volatile boolean counted;

  // By the number of batches taken, round and round.
  private final long[] sums = new long[REMEMBERED];
  private final long[] rows = new long[REMEMBERED];

  /** Only the thread that takes batches adds to it, after it has written their slots. */
  private final AtomicLong taken = new AtomicLong();

  Trail(Plan plan, int lanes, Staging staging) {
    this.plan = plan;
    dropped = staging.dropped;
    standings = new Standings(plan, lanes, staging.marks ? REMEMBERED : 0);
    sums[0] = plan.firstSum();
    fingerprinted = staging.marks;
    check = new Check(plan.settings.label(), plan.settings.thorough());
    workers = new Provenance[lanes];
    files = new long[lanes];
    findings = new Findings[plan.geometry.ranks() > 1 ? lanes : 0];
    Arrays.setAll(findings, Findings::new);
  }

  /** The order after the batches that were replayed and so many taken since, or null. */
  public synchronized String order(long batches) {
    String sum = fingerprinted && remembers(batches) ? hex(sums[slot(batches)]) + REVISION : "";
    String order = sum + filesAfter(batches);
    return order.isEmpty() ? null : plan.rank + ":" + order;
  }

  /** The text of the leg after the batches that were replayed and so many taken since, or null. */
  public synchronized String leg(long batches) {
    synchronized (plan) { // A worker that opens the data changes the leg and the tasks together.
      return plan.text(remembers(batches) ? standings.after(batches, sums[slot(batches)]) : null);
    }
  }

  /**
   * What the {@link #order} says, as a number that the ranks add up; 0 if it says nothing.
   *
   * @param next the fingerprint of the last of the batches, if that has yet to be taken
   */
  public synchronized long digest(long batches, long next) {
    long sum = batches > taken.get() ? sums[slot(batches - 1)] + next : sums[slot(batches)];
    return sum + filesHash(batches);
  }

  /** The batches that Python has taken, or that a copy to a device has. */
  public long taken() {
    return taken.get();
  }

  /** The rows taken after the first {@code batches}, or -1 if rows are not counted. */
  public synchronized long rowsAfter(long batches) {
    return counted && remembers(batches) ? rows[slot(taken.get())] - rows[slot(batches)] : -1;
  }

  /** Names and values in turn. The types are those of the first worker that has made a batch. */
  public String[] findings(String topic) {
    Findings.Topic asked = Findings.Topic.valueOf(topic);
    Stream<String[]> each = Stream.of(findings).map(one -> one.list(asked));
    long most = asked == Findings.Topic.TYPES ? 1 : findings.length;
    return each.filter(one -> one.length > 0)
        .limit(most)
        .flatMap(Stream::of)
        .toArray(String[]::new);
  }

  /** A worker calls it once its shard is open. */
  synchronized void start(int lane, Provenance read, boolean withRows, boolean withFingerprints) {
    workers[lane] = read;
    boolean known = plan.settings.described() || plan.traits.byRow() || standings.areKept();
    files[lane] = known ? 0 : read.files();
    fingerprinted |= withFingerprints;
    counted |= withRows;
  }

  /** Called once every worker is at its place. Only the rank that saved an order can check it. */
  synchronized void verify() {
    String prefix = plan.rank + ":";
    if (plan.start.order() == null || !plan.start.order().startsWith(prefix)) {
      return;
    }
    String saved = plan.start.order().substring(prefix.length());
    String sum = saved.replaceFirst("\\+.*", "");
    String savedFiles = saved.substring(sum.length());
    if (!savedFiles.isEmpty() && !savedFiles.equals(filesAfter(0))) {
      throw Extent.changed(Extent.Kind.TABLE);
    }
    // Where an earlier release's batches had other values, its sum says nothing.
    boolean comparable =
        sum.endsWith(REVISION) || Stream.of(workers).noneMatch(Provenance::isRevised);
    if (fingerprinted && comparable && !sum.isEmpty() && !sum.startsWith(hex(sums[0]))) {
      throw Walk.changed("The first %d batches are".formatted(plan.start.position()));
    }
  }

  /** Every replay ends before the first batch is taken. */
  synchronized void addReplayed(long fingerprint) {
    sums[0] += fingerprint;
  }

  void addTaken(long fingerprint, long batchRows) {
    long before = taken.get();
    sums[slot(before + 1)] = sums[slot(before)] + fingerprint;
    rows[slot(before + 1)] = rows[slot(before)] + batchRows;
    taken.lazySet(before + 1);
  }

  private String filesAfter(long batches) {
    long hash = filesHash(batches);
    return hash == 0 ? "" : "+" + hex(hash);
  }

  private long filesHash(long batches) {
    long hash = 0;
    for (int lane = 0; lane < Math.min(files.length, plan.passed() + batches); lane++) {
      hash += files[lane] == 0 ? 0 : Permutation.derive(files[lane], lane);
    }
    return hash;
  }

  private boolean remembers(long batches) {
    long ahead = taken.get() - batches;
    return ahead >= 0 && ahead < REMEMBERED / 2;
  }

  private static int slot(long batches) {
    return (int) (batches % REMEMBERED);
  }

  private static String hex(long hash) {
    return HexFormat.of().toHexDigits(hash);
  }
}
