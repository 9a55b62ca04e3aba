package org.pybridge;

/** Python code as Java sees it; {@code pybridge.function} makes one. Any thread may call it. */
@FunctionalInterface
public interface BatchFunction {
  /**
   * Calls the function. Inputs and outputs are shared with Python, not copied. A Python exception
   * arrives as a {@link RuntimeException} whose message is the traceback.
   *
   * @param inputs the arguments, which the caller still closes
   * @return the results, which the caller closes too
   */
  Batch apply(Batch inputs);
}
