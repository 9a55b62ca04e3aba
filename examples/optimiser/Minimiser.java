import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.commons.math3.linear.EigenDecomposition;
import org.apache.commons.math3.linear.MatrixUtils;
import org.apache.commons.math3.linear.RealMatrix;
import org.apache.commons.math3.optim.InitialGuess;
import org.apache.commons.math3.optim.MaxEval;
import org.apache.commons.math3.optim.SimpleValueChecker;
import org.apache.commons.math3.optim.nonlinear.scalar.GoalType;
import org.apache.commons.math3.optim.nonlinear.scalar.ObjectiveFunction;
import org.apache.commons.math3.optim.nonlinear.scalar.ObjectiveFunctionGradient;
import org.apache.commons.math3.optim.nonlinear.scalar.gradient.NonLinearConjugateGradientOptimizer;
import org.apache.commons.math3.optim.nonlinear.scalar.gradient.NonLinearConjugateGradientOptimizer.Formula;
import org.pybridge.Batch;
import org.pybridge.BatchFunction;
import org.pybridge.BatchIterator;
import org.pybridge.DType;
import org.pybridge.Tensor;

/** Minimises a function written in torch, with Commons Math. Each starting point gives a batch. */
public final class Minimiser implements BatchIterator {
  private final BatchFunction function;
  private final Iterator<double[]> starts;

  /** The function takes "x" and "want", and returns the one field named in "want". */
  public Minimiser(BatchFunction function, List<double[]> starts) {
    this.function = function;
    this.starts = starts.iterator();
  }

  @Override
  public boolean nextBatch(Batch batch) {
    if (!starts.hasNext()) {
      return false;
    }
    double[] start = starts.next();
    int n = start.length;
    batch.empty("value", DType.FLOAT64).put(0, ask("value", start));
    batch.empty("gradient", DType.FLOAT64, n).put(0, ask("gradient", start));
    batch.empty("hessian", DType.FLOAT64, n, n).put(0, ask("hessian", start));

    var converged = new SimpleValueChecker(1e-12, 1e-14);
    var optimiser =
        new NonLinearConjugateGradientOptimizer(
            Formula.POLAK_RIBIERE, converged, 1e-8, 1e-8, 1, this::newtonStep);
    var minimum =
        optimiser.optimize(
            GoalType.MINIMIZE,
            new ObjectiveFunction(x -> ask("value", x)[0]),
            new ObjectiveFunctionGradient(x -> ask("gradient", x)),
            new InitialGuess(start),
            new MaxEval(10_000));
    batch.empty("minimum", DType.FLOAT64, n).put(0, minimum.getPoint());
    batch.empty("iterations", DType.INT64).putLong(0, optimiser.getIterations());
    return true;
  }

  private double[] ask(String want, double[] x) {
    try (Batch in = new Batch()) {
      in.empty("x", DType.FLOAT64, x.length).put(0, x);
      in.putStrings("want", List.of(want));
      try (Batch out = function.apply(in)) {
        Tensor answer = out.get(want);
        double[] values = new double[(int) answer.numel()];
        answer.get(0, values);
        return values;
      }
    }
  }

  /** Divides by the Hessian, with its eigenvalues made positive so that the step leads down. */
  private double[] newtonStep(double[] x, double[] downhill) {
    int n = x.length;
    double[] flat = ask("hessian", x);
    double[][] rows = new double[n][];
    Arrays.setAll(rows, i -> Arrays.copyOfRange(flat, i * n, (i + 1) * n));
    RealMatrix hessian = MatrixUtils.createRealMatrix(rows);
    // Rounding can leave it slightly asymmetric, and the decomposition complex.
    var eigen = new EigenDecomposition(hessian.add(hessian.transpose()).scalarMultiply(0.5));
    double[] step = eigen.getVT().operate(downhill);
    Arrays.setAll(step, i -> step[i] / Math.max(Math.abs(eigen.getRealEigenvalue(i)), 1e-8));
    return eigen.getV().operate(step);
  }
}
