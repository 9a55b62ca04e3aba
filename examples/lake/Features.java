import java.time.Instant;
import java.time.ZoneOffset;

/** Feature code that knows nothing of pybridge. Each record names the columns that it needs. */
final class Features {
  record Visit(String userAgent, Instant eventTime) {}

  record Out(boolean evening) {}

  private Features() {}

  static boolean human(Visit visit) {
    return !visit.userAgent().contains("bot");
  }

  static Out of(Visit visit) {
    return new Out(visit.eventTime().atOffset(ZoneOffset.UTC).getHour() >= 18);
  }
}
