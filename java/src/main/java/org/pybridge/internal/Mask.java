package org.pybridge.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URL;
import java.net.URLDecoder;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Hides, in the text of an error, the {@link Secrets} of some values. Immutable. */
public final class Mask {
  /** Drivers differ in which character ends a value, so each way to parse it yields a secret. */
  private static final List<Pattern> VALUES =
      List.of(
          Pattern.compile("([^;]*)"),
          Pattern.compile("([^&]*)"),
          Pattern.compile("([^;&]*)"),
          Pattern.compile("([^;&,)]*)"),
          Pattern.compile("\\{((?:[^}]|}})*+)}"));

  private static final Pattern URLS = Pattern.compile("(?<![\\w+.-])(jdbc:|[\\w+.-]++://)\\S+");

  static {
    ofUrl("jdbc:"); // A class that fails to load on a full heap can never be used.
  }

  /** Longest first, so that masking one secret leaves no part of another. */
  private final Set<String> secrets =
      new TreeSet<>(
          Comparator.comparingInt(String::length)
              .reversed()
              .thenComparing(Comparator.naturalOrder()));

  /**
   * @param values text, URLs, and lists and maps of those; any other is passed over
   * @param known secrets that nothing shows to be such
   */
  public Mask(List<?> values, List<String> known) {
    search(values, false);
    known.forEach(this::add);
  }

  /** It also hides the passwords of the URLs that the text quotes, wherever those came from. */
  public String apply(String shown) {
    return URLS.matcher(replace(shown))
        .replaceAll(url -> Matcher.quoteReplacement(ofUrl(url.group())));
  }

  private static String ofUrl(String url) {
    return new Mask(List.of(url), List.of()).replace(url);
  }

  private String replace(String shown) {
    String text = shown;
    for (String secret : secrets) {
      text = text.replace(secret, "***");
    }
    return text;
  }

  /** {@code secret} says whether the value, or what holds it, has a secret's name. */
  private void search(Object value, boolean secret) {
    if (value instanceof Map<?, ?> map) {
      map.forEach(
          (name, item) -> {
            search(name, false);
            String text = item instanceof String own ? own : null;
            if (Secrets.isLogin(String.valueOf(name))) {
              search(item, true); // As a whole here, and for the passwords within it below.
            }
            search(item, secret || Secrets.isSecret(String.valueOf(name), text));
          });
    } else if (value instanceof List<?> list) {
      list.forEach(item -> search(item, secret));
    } else if (secret && (value instanceof String || value instanceof Number)) {
      add(value.toString());
    } else if (value instanceof String || value instanceof URI || value instanceof URL) {
      searchText(value.toString());
    }
  }

  private void searchText(String text) {
    Secrets.namedIn(text).forEach(this::add);
    for (String password : Secrets.loginsIn(text)) {
      addEncoded(password);
      addEncoded(password.split("@", -1)[0]); // A driver may take the first @ for its end.
    }
    for (MatchResult setting : Secrets.anySettingsIn(text)) {
      addEncoded(setting.group());
      for (Pattern pattern : setting.group().isEmpty() ? List.<Pattern>of() : VALUES) {
        Matcher value = pattern.matcher(text).region(setting.start(), text.length());
        if (value.lookingAt()) {
          addEncoded(value.group(1));
        }
      }
    }
  }

  private void addEncoded(String secret) {
    add(secret);
    // A stray % stands for itself.
    add(URLDecoder.decode(secret.replaceAll("%(?!\\p{XDigit}{2})", "%25"), UTF_8));
  }

  private void add(String secret) {
    if (!secret.isBlank()) {
      secrets.add(secret);
      // H2 doubles the quotes and backslashes in the text that it cites, and SQL the apostrophes.
      secrets.add(secret.replace("\"", "\"\"").replace("\\", "\\\\"));
      secrets.add(secret.replace("'", "''"));
      secrets.add(secret.replace("''", "'"));
    }
  }
}
