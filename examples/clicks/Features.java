import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The features of an impression. A server that ranks items could call the same methods. */
final class Features {
  private static final Duration LONGEST_ABSENCE = Duration.ofDays(30);

  // Each record names the columns that its method needs: userAgent is user_agent.

  record Client(String userAgent) {}

  record Impression(
      Instant eventTime, Optional<Instant> lastVisit, String item, List<String> history) {}

  record Out(boolean evening, float recency, boolean seenBefore) {}

  private Features() {}

  /** Crawlers click at random, and some send no user agent. */
  static boolean human(Client client) {
    String agent = client.userAgent();
    return agent != null && !agent.toLowerCase(Locale.ROOT).contains("bot");
  }

  static Out of(Impression row) {
    Duration absence =
        row.lastVisit().map(at -> Duration.between(at, row.eventTime())).orElse(LONGEST_ABSENCE);
    return new Out(
        row.eventTime().atOffset(ZoneOffset.UTC).getHour() >= 18,
        (float) Math.exp(-absence.toMinutes() / (24.0 * 60)),
        row.history().contains(row.item()));
  }
}
