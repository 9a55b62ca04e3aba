package org.pybridge.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds secrets, by the patterns in {@code secrets.txt}. Errors mask them, and saved state leaves
 * them out of its digest of the arguments.
 *
 * <p>A name's last words decide: {@code sslpassword} is a secret, and {@code password_file} is not.
 */
public final class Secrets {
  private static final Map<String, Pattern> PATTERNS = read();

  private Secrets() {}

  /** Whether a setting is a secret. The text is its value, or null if the value is no text. */
  public static boolean isSecret(String name, String text) {
    String words = wordsOf(name);
    return matcher("ALWAYS", words).find()
        || (text != null
            && matcher("PERHAPS", words).find()
            && !matcher("OF_DATA", words).find()
            && !matcher("NO_PASSWORD", text).matches());
  }

  /** Whether a setting holds a whole login, which errors and pickles treat as a secret. */
  static boolean isLogin(String name) {
    return matcher("LOGIN_SETTING", wordsOf(name)).find();
  }

  /** Finds the values of the secret settings in a URL or a connection string. */
  private static List<MatchResult> settingsIn(String text) {
    List<MatchResult> found = new ArrayList<>();
    if (!matcher("HAS_SETTINGS", text).lookingAt()) {
      return found;
    }
    Matcher setting = matcher("SETTING", text);
    for (int from = 0; setting.find(from); ) {
      from = setting.end();
      String form =
          switch (setting.start() == 0 ? ' ' : text.charAt(setting.start() - 1)) {
            case '?', '&' -> "IN_QUERY";
            case ';' -> "IN_LIST";
            default -> "ELSEWHERE";
          };
      Matcher value = matcher(form, text).region(from, text.length());
      // The name first, since finding where a value ends may take the rest of the text.
      if (isSecret(setting.group(1), "any")
          && value.lookingAt()
          && isSecret(setting.group(1), value.group())) {
        found.add(value.toMatchResult());
        from = value.end();
      }
    }
    return found;
  }

  /** Returns the text without its secret settings' values, and without any URL's password. */
  public static String without(String text) {
    StringBuilder kept = new StringBuilder();
    int from = 0;
    for (MatchResult secret : settingsIn(text)) {
      kept.append(text, from, secret.start());
      from = secret.end();
    }
    int end = kept.append(text, from, text.length()).lastIndexOf("@") + 1;
    return matcher("LOGIN", kept.substring(0, end)).replaceAll("$1@") + kept.substring(end);
  }

  /** As {@link #settingsIn}, and also within SQL, a command or any other text. */
  static List<MatchResult> anySettingsIn(String text) {
    List<MatchResult> found = settingsIn(text);
    boolean sql = text.contains("=") && matcher("SQL", text).find();
    for (Matcher setting = matcher("ANY_SETTING", text); setting.find(); ) {
      String name = setting.group(2);
      boolean inUrl = !setting.group(1).isEmpty();
      boolean signs = inUrl && matcher("SIGNATURE", wordsOf(name)).find();
      boolean compares = sql && setting.group(3).length() > 1;
      if (!compares && (signs || isSecret(name, inUrl ? "any" : null))) {
        Matcher value = matcher("ANY_VALUE", text).region(setting.end(), text.length());
        if (value.lookingAt()
            && !value.group().isEmpty()
            && !matcher("NO_PASSWORD", value.group()).matches()) {
          found.add(value.toMatchResult());
        }
      }
    }
    return found;
  }

  /** The passwords before the hosts of URLs. */
  static List<String> loginsIn(String text) {
    return text.contains("@")
        ? matcher("ANY_LOGIN", text).results().map(login -> login.group(1)).toList()
        : List.of();
  }

  /** The quoted strings, within SQL or JSON, that follow a secret's name. */
  static List<String> namedIn(String text) {
    List<String> found = new ArrayList<>();
    for (Matcher name = matcher("NAMING", text); name.find(); ) {
      Matcher literal = matcher("LITERAL", text).region(name.end(), text.length());
      if ((name.group(1) == null || isSecret(name.group(1), null)) && literal.lookingAt()) {
        found.add(literal.group(literal.group(1) == null ? 2 : 1));
      }
    }
    return found;
  }

  private static Matcher matcher(String pattern, String text) {
    return PATTERNS.get(pattern).matcher(text);
  }

  private static String wordsOf(String name) {
    return String.join(" ", PATTERNS.get("WORD_BREAK").split(name)).toLowerCase(Locale.ROOT);
  }

  private static Map<String, Pattern> read() {
    try (InputStream file = Secrets.class.getResourceAsStream("secrets.txt")) {
      return new String(file.readAllBytes(), UTF_8)
          .lines()
          .filter(line -> !line.isEmpty() && !line.startsWith("#"))
          .map(line -> line.split(" = ", 2))
          .collect(toMap(pair -> pair[0], pair -> Pattern.compile(pair[1])));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
