import org.apache.spark.TaskContext;
import org.apache.spark.sql.api.java.UDF3;

/** A SQL function that gives its first argument, and fails in some way when that is the second. */
public class Faulty implements UDF3<Long, Long, String, Long> {
  private static final long serialVersionUID = 1;

  @Override
  public Long call(Long id, Long failing, String how) throws java.io.IOException {
    if (id.equals(failing) && (TaskContext.get().attemptNumber() == 0 || how.equals("always"))) {
      // Shows the test that the fault took place.
      new java.io.File(System.getenv("FAULTS"), how).createNewFile();
      if (how.equals("die")) {
        Runtime.getRuntime().halt(1);
      }
      throw new IllegalStateException("The query fails at " + id);
    }
    return id;
  }
}
