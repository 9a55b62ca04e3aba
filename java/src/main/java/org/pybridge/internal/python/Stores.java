package org.pybridge.internal.python;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.pybridge.internal.LoaderException;

/**
 * The way to Python's clients of object stores. A message is words with a zero between them.
 *
 * <p>A busy interpreter makes each call wait 5 ms. So one thread takes all waiting orders to Python
 * in one call, and no worker waits for the interpreter.
 */
public final class Stores {
  private static final String BREAK = "\0";
  private static final BlockingQueue<String> ORDERS = new LinkedBlockingQueue<>();
  private static final Executor COURIER =
      new ThreadPoolExecutor(
          0, 1, 10, MILLISECONDS, new LinkedBlockingQueue<>(), threads("pybridge-courier"));

  private static volatile Consumer<String> orders;
  private static volatile UnaryOperator<String> questions;

  /** Hears why orders were lost, for whoever waits for their results. */
  static volatile Consumer<String> onLoss = why -> {};

  private Stores() {}

  /** Python calls it before it names any store. */
  public static void connect(Consumer<String> takesOrders, UnaryOperator<String> answers) {
    orders = takesOrders;
    questions = answers;
  }

  /** Waits for the words of Python's answer to a question about a store's listing. */
  public static List<String> ask(int store, String question, Object path) {
    String[] answer = new String[1];
    Gate.require(() -> answer[0] = questions.apply(words(store, question, path)));
    List<String> words = List.of(answer[0].split(BREAK, -1));
    if (!words.get(0).isEmpty()) {
      throw new LoaderException(LoaderException.Kind.STORAGE, words.get(0));
    }
    return words.subList(1, words.size());
  }

  /** Moves a job's progress bar, which ends when nothing is left. */
  public static void showProgress(Object job, int done, int left) {
    post("progress", System.identityHashCode(job), done, left);
  }

  /** Makes threads that never keep the process alive. */
  public static ThreadFactory threads(String name) {
    return task -> {
      Thread thread = new Thread(task, name);
      thread.setDaemon(true);
      return thread;
    };
  }

  /** Orders reach Python in the order in which they were posted. */
  static void post(Object... order) {
    ORDERS.add(words(order));
    COURIER.execute(Stores::deliver);
  }

  private static void deliver() {
    List<String> all = new ArrayList<>();
    try {
      if (ORDERS.drainTo(all) > 0) {
        Gate.require(() -> orders.accept(String.join(BREAK, all)));
      }
    } catch (RuntimeException | Error e) {
      onLoss.accept("The request did not reach Python's client: " + e);
    }
  }

  private static String words(Object... words) {
    return Stream.of(words).map(String::valueOf).collect(joining(BREAK));
  }
}
