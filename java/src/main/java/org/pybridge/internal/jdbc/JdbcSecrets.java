package org.pybridge.internal.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URLDecoder;
import java.sql.SQLException;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.pybridge.internal.Secrets;

/** The passwords in a URL and its properties, which drivers like to quote in their errors. */
final class JdbcSecrets {
  /** Drivers differ in which character ends a value, so each way to parse it yields a secret. */
  private static final List<Pattern> VALUES =
      List.of(
          Pattern.compile("([^;]*)"),
          Pattern.compile("([^&]*)"),
          Pattern.compile("([^;&]*)"),
          Pattern.compile("([^;&,)]*)"),
          Pattern.compile("\\{((?:[^}]|}})*)}"));

  private static final List<Pattern> LOGINS =
      List.of(
          Pattern.compile("://[^/:@]*:([^/]*)@"),
          Pattern.compile("://[^/:@]*:([^@]*)@"),
          Pattern.compile("^jdbc:oracle:\\w+:[^/@]*/(.*)@"));

  /** Longest first, so that masking one secret leaves no part of another. */
  private final Set<String> secrets =
      new TreeSet<>(
          Comparator.comparingInt(String::length)
              .reversed()
              .thenComparing(Comparator.naturalOrder()));

  JdbcSecrets(String url, Properties properties) {
    for (MatchResult setting : Secrets.settingsIn(url)) {
      for (Pattern pattern : VALUES) {
        Matcher value = pattern.matcher(url).region(setting.start(), url.length());
        if (value.lookingAt()) {
          addEncoded(value.group(1));
        }
      }
    }
    for (Pattern pattern : LOGINS) {
      pattern.matcher(url).results().forEach(match -> addEncoded(match.group(1)));
    }
    for (String name : properties.stringPropertyNames()) {
      if (Secrets.isSecret(name, properties.getProperty(name))) {
        add(properties.getProperty(name));
      }
    }
  }

  /** Returns the throwable if it shows no secret, and otherwise a masked copy of all its chain. */
  Throwable mask(Throwable thrown) {
    StringWriter shown = new StringWriter();
    PrintWriter printer = new PrintWriter(shown);
    for (Throwable part : thrown instanceof SQLException chain ? chain : List.of(thrown)) {
      part.printStackTrace(printer);
    }
    return secrets.stream().anyMatch(shown.toString()::contains)
        ? copy(thrown, Collections.newSetFromMap(new IdentityHashMap<>()))
        : thrown;
  }

  String mask(String shown) {
    String text = shown;
    for (String secret : secrets) {
      text = text.replace(secret, "***");
    }
    return text;
  }

  private SQLException copy(Throwable thrown, Set<Throwable> seen) {
    seen.add(thrown);
    String text = mask(thrown.toString());
    SQLException copy =
        thrown instanceof SQLException original
            ? new SQLException(text, original.getSQLState(), original.getErrorCode())
            : new SQLException(text);
    copy.setStackTrace(thrown.getStackTrace());
    if (thrown.getCause() != null && !seen.contains(thrown.getCause())) {
      copy.initCause(copy(thrown.getCause(), seen));
    }
    for (Throwable suppressed : thrown.getSuppressed()) {
      if (!seen.contains(suppressed)) {
        copy.addSuppressed(copy(suppressed, seen));
      }
    }
    return copy;
  }

  private void addEncoded(String secret) {
    add(secret);
    // A stray % stands for itself.
    add(URLDecoder.decode(secret.replaceAll("%(?!\\p{XDigit}{2})", "%25"), UTF_8));
  }

  private void add(String secret) {
    if (!secret.isBlank()) {
      secrets.add(secret);
      // H2 doubles the quotes and backslashes in the text that it cites.
      secrets.add(secret.replace("\"", "\"\"").replace("\\", "\\\\"));
    }
  }
}
