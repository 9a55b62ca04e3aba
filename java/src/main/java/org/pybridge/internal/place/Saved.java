package org.pybridge.internal.place;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.InflaterInputStream;
import org.pybridge.internal.place.Leg.Remainder;
import org.pybridge.internal.place.Leg.Standing;

/**
 * What a state of format 3 holds of a place, beside its position: Base64 of deflated numbers, each
 * a zigzag varint, in the order of the records' components. Python's checksum covers it.
 *
 * @param standing null if the rows are counted, or the rank is at the leg's start
 */
public record Saved(Leg leg, Standing standing) {
  /** Starts the text if the source never ends. Python reads this much, and needs no JVM for it. */
  private static final String ENDLESS = "endless:";

  /** A point so many items into the list of a stretch's first row. */
  public record Within(Stretch stretch, long items) {
    public static Within parse(String text) {
      In in = new In(ByteBuffer.wrap(text.getBytes(ISO_8859_1)));
      return new Within(in.stretch(), in.next());
    }

    public String text() {
      Out out = new Out();
      out.stretch(stretch);
      out.put(items);
      return out.bytes.toString(ISO_8859_1);
    }
  }

  public static Saved parse(String text) {
    var bytes = new ByteArrayInputStream(Base64.getUrlDecoder().decode(text.replace(ENDLESS, "")));
    try (InflaterInputStream inflated = new InflaterInputStream(bytes)) {
      In in = new In(ByteBuffer.wrap(inflated.readAllBytes()));
      return new Saved(in.leg(), in.optional(in::standing));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Only rank 0's has the remainder beside a standing. Other ranks need that only to replay from
   * another's state, and a list of states would hold it many times.
   */
  public String text() {
    Out out = new Out();
    out.leg(standing == null || standing.rank() == 0 ? leg : leg.withoutRemainder());
    out.optional(standing, out::standing);
    ByteArrayOutputStream deflated = new ByteArrayOutputStream();
    try (DeflaterOutputStream deflating = new DeflaterOutputStream(deflated)) {
      out.bytes.writeTo(deflating);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return (leg.extent() != null && leg.extent().endless() ? ENDLESS : "")
        + Base64.getUrlEncoder().withoutPadding().encodeToString(deflated.toByteArray());
  }

  /** Of the leg's numbers before they are deflated, which libraries do in different ways. */
  int checksum() {
    Out out = new Out();
    out.leg(leg);
    return Arrays.hashCode(out.bytes.toByteArray());
  }

  private static final class Out {
    final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    void leg(Leg leg) {
      geometry(leg.first());
      put(leg.interleave());
      geometry(leg.geometry());
      put(leg.base());
      optional(leg.extent(), this::extent);
      optional(leg.spread(), one -> put(one.permuted() ? 1 : 0, one.places(), one.turn()));
      optional(leg.remainder(), this::remainder);
      put(leg.id());
    }

    void standing(Standing one) {
      put(one.rank(), one.position(), one.ticket(), one.sum());
      list(one.lanes(), lane -> list(lane, this::task));
    }

    void geometry(Geometry one) {
      put(one.ranks(), one.workers(), one.batchSize(), one.even() ? 1 : 0, one.dropLast() ? 1 : 0);
    }

    @SuppressWarnings("EnumOrdinal")
    void extent(Extent one) {
      put(one.kind().ordinal(), one.size(), one.identity(), one.rowBytes(), one.openBytes());
      put(one.endless() ? 1 : 0);
      list(one.names(), name -> put(name));
    }

    void remainder(Remainder one) {
      list(one.windows(), this::task);
      list(one.stretches(), this::stretch);
    }

    void task(Task task) {
      list(task.tour().open(), this::stretch);
      list(task.tour().waiting(), this::stretch);
      put(task.tour().turn(), task.seed());
      if (task instanceof Task.Refill one) {
        put(1, one.inputs(), one.rows(), one.out(), one.check());
      } else {
        put(0, ((Task.Rest) task).start(), ((Task.Rest) task).span());
      }
    }

    void stretch(Stretch one) {
      long rows = one.to() == Long.MAX_VALUE ? -1 : one.rows();
      put(one.split(), one.from(), rows, one.from() - one.since());
      optional(one.position(), text -> list(text.chars().boxed().toList(), unit -> put(unit)));
      put(one.check());
    }

    <T> void list(List<T> items, Consumer<T> writer) {
      put(items.size());
      items.forEach(writer);
    }

    <T> void optional(T item, Consumer<T> writer) {
      list(item == null ? List.of() : List.of(item), writer);
    }

    void put(long... numbers) {
      for (long number : numbers) {
        long rest = (number << 1) ^ (number >> 63);
        for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
          bytes.write((int) rest | 0x80);
        }
        bytes.write((int) rest);
      }
    }
  }

  private record In(ByteBuffer bytes) {
    Leg leg() {
      return new Leg(
          geometry(),
          small(),
          geometry(),
          next(),
          optional(this::extent),
          optional(() -> new Spread(next() == 1, small(), next())),
          optional(() -> new Remainder(list(() -> (Task.Refill) task()), list(this::stretch))),
          next());
    }

    Standing standing() {
      return new Standing(small(), next(), next(), next(), list(() -> list(this::task)));
    }

    Geometry geometry() {
      return new Geometry(small(), small(), small(), next() == 1, next() == 1);
    }

    @SuppressWarnings("EnumOrdinal")
    Extent extent() {
      Extent.Kind kind = Extent.Kind.values()[small()];
      return new Extent(kind, next(), next(), next(), next(), next() == 1, list(this::next));
    }

    Task task() {
      Tour tour = new Tour(list(this::stretch), list(this::stretch), next());
      long seed = next();
      return next() == 1
          ? new Task.Refill(tour, next(), seed, next(), next(), next())
          : new Task.Rest(tour, seed, next(), next());
    }

    Stretch stretch() {
      int split = small();
      long from = next();
      long rows = next();
      long to = rows < 0 ? Long.MAX_VALUE : from + rows;
      return new Stretch(split, from, to, from - next(), optional(this::text), next());
    }

    String text() {
      return String.join("", list(() -> String.valueOf((char) next())));
    }

    <T> List<T> list(Supplier<T> reader) {
      return Stream.generate(reader).limit(next()).toList();
    }

    <T> T optional(Supplier<T> reader) {
      return next() == 0 ? null : reader.get();
    }

    int small() {
      return (int) next();
    }

    long next() {
      long number = 0;
      for (int shift = 0, part = -1; part < 0; shift += 7) {
        part = bytes.get();
        number |= (part & 0x7FL) << shift;
      }
      return (number >>> 1) ^ -(number & 1);
    }
  }
}
