import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.api.java.UDF3;
import org.apache.spark.util.TaskCompletionListener;

/** A SQL function that gives its first argument, and fails in some way when that is the second. */
public class Faulty implements UDF3<Long, Long, String, Long> {
  private static final long serialVersionUID = 1;

  @Override
  public Long call(Long id, Long failing, String how) throws IOException, InterruptedException {
    if (!id.equals(failing) || (TaskContext.get().attemptNumber() > 0 && !how.equals("always"))) {
      return id;
    }
    // Shows the test that the fault took place, and in which task.
    TaskContext task = TaskContext.get();
    Files.writeString(Path.of(System.getenv("FAULTS"), how), String.valueOf(task.taskAttemptId()));
    switch (how) {
      case "die" -> Runtime.getRuntime().halt(1);
      case "hang" -> Thread.sleep(Long.MAX_VALUE);
      case "committed" -> {
        TaskCompletionListener failure =
            ended -> {
              throw new IllegalStateException("The task fails after its commit");
            };
        task.addTaskCompletionListener(failure);
        return -1L;
      }
      default -> {}
    }
    throw new IllegalStateException("The query fails at " + id);
  }

  /** In this executor: the format's bytes in use, their peak, and its open files. */
  public static String usage() throws IOException, ReflectiveOperationException {
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    Class<?> usage = loader.loadClass("org.pybspark.internal.memory.Usage");
    int files = 0;
    for (File descriptor : new File("/proc/self/fd").listFiles()) {
      try {
        files += Files.readSymbolicLink(descriptor.toPath()).toString().contains(".arrow") ? 1 : 0;
      } catch (IOException closed) {
        continue;
      }
    }
    Object inUse = usage.getMethod("inUse").invoke(null);
    return inUse + " " + usage.getMethod("peak").invoke(null) + " " + files;
  }
}
