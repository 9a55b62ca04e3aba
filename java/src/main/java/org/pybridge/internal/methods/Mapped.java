package org.pybridge.internal.methods;

import java.util.List;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Plan;
import org.pybridge.internal.dataset.RowMethod;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Schema;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.place.Roster;

/**
 * A dataset after a map or a filter. The parent's rows are shared out as if there were no method,
 * which then runs on each shard's.
 */
@SuppressWarnings("try")
public record Mapped(Dataset parent, RowMethod.Call call) implements Dataset {
  public static Traits traits(Traits parent, RowMethod method) {
    return method.drops() ? Traits.uncounted(parent.sharing(), parent.batched()) : parent;
  }

  @Override
  public Traits traits() {
    return traits(parent.traits(), call.method());
  }

  @Override
  public long[] splits() {
    return call.method().drops() ? Dataset.super.splits() : parent.splits();
  }

  @Override
  public long identity() {
    return parent.identity();
  }

  @Override
  public Schema schema() {
    Schema before = parent.schema();
    return before == null ? null : Routes.schema(call.method(), before);
  }

  @Override
  public Dataset stored() {
    return call.method().filter() ? parent.stored() : null;
  }

  @Override
  public Roster roster() {
    return parent.roster();
  }

  @Override
  public Dataset base() {
    return parent.base();
  }

  @Override
  public Dataset slice(long start, long stop) {
    return new Mapped(parent.slice(start, stop), call);
  }

  @Override
  public ChunkReader open(Scan scan, Plan plan) throws Exception {
    Dataset stored = stored();
    if (stored == null) {
      return run(scan, plan);
    }
    ChunkReader filter = run(scan.of(new Selection(List.of())), plan);
    try {
      return new KeptRows(filter, stored.reader(scan.ofSomeRows().resolved(stored.schema())));
    } catch (Exception | Error e) {
      try (filter) {
        throw e;
      }
    }
  }

  private ChunkReader run(Scan scan, Plan plan) throws Exception {
    boolean drops = call.method().drops();
    Routes routes = new Routes(call.method(), scan.selection(), scan.everyRow());
    Scan beneath = (drops || routes.mayReplace() ? scan.ofSomeRows() : scan).of(routes.selection());
    ChunkReader rows = parent.open(beneath, plan);
    boolean byRow = parent.traits().byRow();
    MethodReader reader = new MethodReader(rows, call, routes, scan, drops && byRow);
    try {
      if (routes.isOpen() && plan != null && plan.startsLate() && !plan.isEndless()) {
        reader.learnFrom(parent.open(beneath, plan.fromStart()));
      }
      return reader;
    } catch (Exception | Error e) {
      try (reader) {
        throw e;
      }
    }
  }
}
