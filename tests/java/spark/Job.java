import org.apache.spark.sql.SparkSession;

/** Writes a hundred ids to a folder, with no Python and no pybridge import. */
public class Job {
  public static void main(String[] args) {
    SparkSession spark = SparkSession.builder().getOrCreate();
    spark.range(100).write().format("pybridge").save(args[0]);
    spark.stop();
  }
}
