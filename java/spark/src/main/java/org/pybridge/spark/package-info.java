/**
 * Spark's {@code pybridge} write format. Spark finds it by that name, and nothing here is API.
 *
 * <p>The driver ({@code Write}) checks the columns, lets Spark's own file writer run the job, and
 * then writes the manifest. Each task ({@code PartWriter}) gathers rows into columns, shapes them
 * with the core's {@code Shaper}, and writes them as Arrow record batches.
 *
 * <p>It is compiled against Spark 3.5 and Scala 2.12, and also runs on Spark 4 and Scala 2.13. So
 * it may call only what has the same binary form in both: no method that takes or returns a {@code
 * Seq}, and none of Arrow's.
 */
package org.pybridge.spark;
