package org.pybridge.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The one rule for what is a secret. Errors mask what it finds, and saved state leaves that out of
 * its digest of the arguments, so a change here is a new format of the state.
 *
 * <p>A name's last words decide: {@code sslpassword} is a secret, and {@code password_file} is not.
 */
public final class Secrets {
  private static final Pattern WORD_BREAK =
      Pattern.compile("[^A-Za-z]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])");

  /** These and the next two match a name's words in lower case, with a space between them. */
  private static final Pattern ALWAYS =
      Pattern.compile(
          "(pass ?(word|wd|phrase|code)|pwd|secret|credentials?|authorization"
              + "|(access|account|api|private|pvt|secret) ?key( ?id)?"
              + "|(access|api|auth|bearer|refresh|security|session) ?token"
              + "|(key|store)pass)( (base|json|string|value))?$");

  private static final Pattern PERHAPS = Pattern.compile("(token|\\bpass)$");

  private static final Pattern OF_DATA =
      Pattern.compile(
          "\\b(audio|begin|blank|bos|class|cls|delimiter|end|eod|eol|eos|eot|first|image|label|last"
              + "|mask|max|min|missing|next|null|oov|pad|padding|per|prefix|sep|separator|sos|space"
              + "|special|split|start|stop|sub|suffix|target|unk|unknown|video|word) ?token$"
              + "|\\b(backward|band|first|forward|high|last|low|multi|one|per|second|single|two)"
              + " pass$");

  /** A small number, a switch, or a tokeniser's special token such as {@code [CLS]}. */
  private static final Pattern NO_PASSWORD =
      Pattern.compile("(?i)-?\\d{1,6}(\\.\\d*)?|true|false|<.*>|\\[.*]");

  /** A URL or a connection string, where a query would start with a word and a space. */
  private static final Pattern HAS_SETTINGS =
      Pattern.compile("[\\w+.-]+:\\S|[\\w.-]+(?: \\w+)?=[^;\\s]*(?:$|;| [\\w.-]+=)");

  private static final Pattern SETTING =
      Pattern.compile("(?<![^?&;:,(\\s])(?<name>[\\w.-]++)\\s*=");

  private static final String BRACED = "\\{(?:[^}]|}})*+}";
  private static final Pattern IN_QUERY = Pattern.compile("[^&]*?(?=&|;[\\w.-]+=|$)");
  private static final Pattern IN_LIST = Pattern.compile(BRACED + "|[^;]*?(?=;|&[\\w.-]+=|$)");
  private static final Pattern ELSEWHERE = Pattern.compile(BRACED + "|[^;&,)\\s]*");

  /** What follows a host's colon may be a port, with an @ further on. */
  private static final Pattern LOGIN =
      Pattern.compile(
          "(://[^/:@\\[?;\\s]*:(?!\\d+[/?;,])|^jdbc:oracle:\\w+:[^/@]*/)"
              + "[^@\\s]*(?:@[^@/?;\\s]*)*@");

  private Secrets() {}

  /** Whether a setting is a secret. The text is its value, or null if the value is no text. */
  public static boolean isSecret(String name, String text) {
    String words = String.join(" ", WORD_BREAK.split(name)).toLowerCase(Locale.ROOT);
    return ALWAYS.matcher(words).find()
        || (text != null
            && PERHAPS.matcher(words).find()
            && !OF_DATA.matcher(words).find()
            && !NO_PASSWORD.matcher(text).matches());
  }

  /** Finds the values of the secret settings in a URL or a connection string. */
  public static List<MatchResult> settingsIn(String text) {
    List<MatchResult> found = new ArrayList<>();
    if (!HAS_SETTINGS.matcher(text).lookingAt()) {
      return found;
    }
    Matcher setting = SETTING.matcher(text);
    for (int from = 0; setting.find(from); ) {
      from = setting.end();
      Pattern form =
          switch (setting.start() == 0 ? ' ' : text.charAt(setting.start() - 1)) {
            case '?', '&' -> IN_QUERY;
            case ';' -> IN_LIST;
            default -> ELSEWHERE;
          };
      Matcher value = form.matcher(text).region(from, text.length());
      if (value.lookingAt() && isSecret(setting.group("name"), value.group())) {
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
    return LOGIN.matcher(kept.append(text, from, text.length())).replaceAll("$1@");
  }
}
