package org.pybridge.internal.engine;

import static org.pybridge.internal.Access.INSIDES;

import java.util.concurrent.CancellationException;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.Shard;
import org.pybridge.internal.Inspection;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.Provenance;
import org.pybridge.internal.RowSum;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Findings;
import org.pybridge.internal.dataset.Plan;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.memory.Leases;
import org.pybridge.internal.memory.Pool;
import org.pybridge.internal.memory.Quarantine;
import org.pybridge.internal.pipeline.Fingerprint;
import org.pybridge.internal.pipeline.Stage;
import org.pybridge.internal.pipeline.Staging;
import org.pybridge.internal.place.Task;
import org.pybridge.internal.wire.Parcel;

/** One worker's reading of one epoch: it opens its shard, finds its place and makes its batches. */
@SuppressWarnings("try")
final class Pass implements Resume.Skipper, AutoCloseable {
  private final Epoch epoch;
  private final Lane lane;
  private final int index;
  private final Pool pool;
  private final Quarantine quarantine;
  private final Shard shard;
  private final Inspection inspection;

  /** Null unless there are other ranks to compare with. */
  private final Findings findings;

  private boolean hasMadeBatch;
  private ChunkReader reader;

  /** Null if the source's batches go to Python as they are. */
  private Stage stage;

  /** The stage, or else those batches. */
  private BatchIterator iterator;

  /** Whether a resume replays the batches, and so the {@link Trail} needs their fingerprints. */
  private boolean replays;

  /** The ticket of the next batch. */
  private long ticket;

  Pass(Epoch epoch, int index, Pool pool, Quarantine quarantine) {
    this.epoch = epoch;
    this.index = index;
    this.pool = pool;
    this.quarantine = quarantine;
    lane = epoch.lanes[index];
    long first = epoch.plan.firstTicket();
    ticket = first + Math.floorMod(index - first, epoch.lanes.length);
    shard = epoch.plan.shard(index, epoch.lanes.length);
    // The user's code or query decides which rows such a shard has.
    boolean mayRepeat = epoch.plan.traits.takesWorkers() && !epoch.plan.traits.counted();
    inspection = new Inspection(epoch.trail.check, mayRepeat ? shard : null);
    findings = epoch.trail.findings.length == 0 ? null : epoch.trail.findings[index];
  }

  /** Waits until the next batch may be started. Returns false if the epoch is cancelled. */
  boolean awaitStart() {
    epoch.awaitStart(lane, ticket);
    Starvation.giveWay(epoch, lane, ticket);
    return !epoch.isCancelled();
  }

  void open(Dataset dataset, Provenance provenance) throws Exception {
    Plan plan = epoch.plan;
    Staging staging = epoch.staging;
    Selection selection = plan.settings.selection();
    Workspace space = new Workspace(epoch.budget, epoch.lanes.length);
    Scan scan = new Scan(shard, selection, true, space, inspection);
    Provenance.noteFiles(dataset.identity());
    if (findings != null) {
      findings.belongTo(shard);
    }
    reader = staging.naming(() -> dataset.open(scan, plan));
    if (findings != null && !plan.settings.described()) { // Python compares those files itself.
      findings.noteShared(dataset); // Only now are its splits numbered as a state has them.
    }
    iterator = reader.batches();
    if (findings != null) {
      findings.noteOpen();
    }
    if (iterator == null || staging.batchSize > 0 || selection.declared() != null) {
      // A user's batches are summed where they are inspected.
      RowSum sum = reader.isInspected() ? null : inspection.rows;
      stage = new Stage(reader, staging, plan.tasks(index), space, sum);
      iterator = stage;
    }
    replays =
        !plan.traits.byRow()
            && !plan.isEndless()
            && (stage == null ? !reader.skips() : stage.replays());
    epoch.trail.start(index, provenance, stage != null && !plan.traits.byRow(), replays);
    if (replays && stage == null && epoch.resume != null) {
      epoch.replaying = true;
    }
  }

  @Override
  public long skip(long batches) throws Exception {
    long count = 0;
    if (replays) {
      while (count < batches && make(true)) {
        count++;
      }
    } else {
      if (findings != null) {
        findings.noteSkip();
      }
      count = iterator.skip(batches);
      ticket += count * epoch.lanes.length;
    }
    return count;
  }

  /** Makes one batch, and queues it unless it is replayed. Returns false at the end of the data. */
  boolean make(boolean replayed) throws Exception {
    // A source that brings its own memory never calls the allocator, which would sweep. Sweeping
    // here lets it reuse what Python has released.
    Leases.sweepBefore(lane.last == null ? 0 : lane.last.bytes);
    BatchAllocator allocator =
        new BatchAllocator(epoch, lane, pool, replayed ? BatchAllocator.REPLAYED : ticket);
    try (Batch batch = INSIDES.newBatch(allocator)) {
      if (!fill(batch, allocator, replayed)) {
        if (!isQuiet()) {
          return false;
        }
        epoch.forgo(lane, ticket);
        ticket += epoch.lanes.length;
        return true;
      }
      long fingerprint = replays ? fingerprintOf(batch) : 0;
      Task.Left left = epoch.staging.marks ? stage.left() : null;
      if (replayed) {
        epoch.trail.addReplayed(fingerprint);
        epoch.trail.standings.addReplayed(index, left);
      } else {
        long rows = stage == null ? 0 : INSIDES.rows(batch);
        Parcel parcel = Parcel.seal(batch, allocator, epoch.budget, epoch.layout);
        parcel.fingerprint = fingerprint;
        parcel.rows = rows;
        parcel.left = left;
        epoch.publish(lane, parcel);
      }
      ticket += epoch.lanes.length;
      return true;
    } finally {
      if (replayed) {
        quarantine.calling(); // A resume counts as one call of the source.
      }
    }
  }

  @Override
  public void close() throws Exception {
    try (inspection;
        AutoCloseable open = stage == null ? reader : stage) {
      iterator = null;
    }
  }

  private boolean fill(Batch batch, BatchAllocator allocator, boolean replayed) throws Exception {
    boolean filled;
    try {
      quarantine.calling();
      if (stage == null) {
        inspection.before();
      }
      filled = iterator.nextBatch(batch);
    } catch (Throwable t) {
      HeapReserve.release();
      allocator.end();
      throw t;
    }
    quarantine.returned();
    if (quarantine.wasInterrupted() || (replayed && epoch.isCancelled())) {
      allocator.end();
      throw new CancellationException("The loader no longer wants this batch");
    } else if (filled && INSIDES.wasIgnored(shard)) {
      throw new LoaderException(
          LoaderException.Kind.SHARDING,
          "The source gave a batch without calling shard.index() or shard.select(), so all %d shards would give the same data. Split the data in open(), or use workers=1 and world_size=1."
              .formatted(shard.count()));
    } else if (stage == null) {
      inspection.after(batch, filled);
    }
    if (findings != null && !filled && !isQuiet()) {
      findings.noteEnd();
    } else if (findings != null && filled && !hasMadeBatch) {
      hasMadeBatch = true;
      findings.noteFields(batch);
      epoch.staging.types.forEach(findings::noteUnit);
    }
    return filled;
  }

  private boolean isQuiet() {
    return stage != null && stage.isQuiet();
  }

  private long fingerprintOf(Batch batch) {
    return stage == null ? Fingerprint.ofSample(batch, ticket) : Fingerprint.of(batch, ticket);
  }
}
