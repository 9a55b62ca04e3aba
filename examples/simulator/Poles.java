import java.util.SplittableRandom;
import org.pybridge.Batch;
import org.pybridge.BatchFunction;
import org.pybridge.BatchIterator;
import org.pybridge.DType;
import org.pybridge.Tensor;

/** Carts that each balance a pole, pushed as a policy says. A batch is one episode of them all. */
public final class Poles implements BatchIterator {
  private final BatchFunction policy;
  private final int carts;
  private final int steps;
  private final SplittableRandom random;

  /** The policy takes "state", [carts, 4], and returns "right", each cart's chance of that push. */
  public Poles(BatchFunction policy, int carts, int steps, long seed) {
    this.policy = policy;
    this.carts = carts;
    this.steps = steps;
    this.random = new SplittableRandom(seed);
  }

  @Override
  public boolean nextBatch(Batch batch) {
    Tensor states = batch.zeros("state", DType.FLOAT32, steps, carts, 4);
    Tensor pushes = batch.zeros("right", DType.BOOL, steps, carts);
    Tensor upright = batch.zeros("upright", DType.BOOL, steps, carts);
    float[] state = new float[carts * 4];
    for (int i = 0; i < state.length; i++) {
      state[i] = random.nextFloat(-0.05f, 0.05f);
    }
    int step = 0;
    for (boolean anyUpright = true; anyUpright && step < steps; step++) {
      states.put((long) step * state.length, state);
      float[] chances = ask(state);
      anyUpright = false;
      for (int cart = 0; cart < carts; cart++) {
        if (Math.abs(state[cart * 4]) < 2.4 && Math.abs(state[cart * 4 + 2]) < 0.21) {
          boolean right = random.nextFloat() < chances[cart];
          pushes.putBoolean((long) step * carts + cart, right);
          upright.putBoolean((long) step * carts + cart, true);
          advance(state, cart * 4, right ? 10 : -10);
          anyUpright = true;
        }
      }
    }
    batch.truncate(step);
    return true;
  }

  private float[] ask(float[] state) {
    try (Batch in = new Batch()) {
      in.empty("state", DType.FLOAT32, carts, 4).put(0, state);
      try (Batch out = policy.apply(in)) {
        float[] chances = new float[carts];
        out.get("right").get(0, chances);
        return chances;
      }
    }
  }

  /** Moves one cart's position, speed, angle and spin on by 20 ms, under a force in newtons. */
  private static void advance(float[] state, int at, double force) {
    double seconds = 0.02;
    double poleMass = 0.1;
    double mass = 1 + poleMass;
    double arm = 0.5;
    double sin = Math.sin(state[at + 2]);
    double cos = Math.cos(state[at + 2]);
    double push = (force + poleMass * arm * state[at + 3] * state[at + 3] * sin) / mass;
    double tipping = (9.8 * sin - cos * push) / (arm * (4.0 / 3 - poleMass * cos * cos / mass));
    state[at] += (float) (seconds * state[at + 1]);
    state[at + 1] += (float) (seconds * (push - poleMass * arm * tipping * cos / mass));
    state[at + 2] += (float) (seconds * state[at + 3]);
    state[at + 3] += (float) (seconds * tipping);
  }
}
