package org.pybridge.internal.python;

import static org.pybridge.internal.Access.INSIDES;

import java.util.function.Consumer;
import org.pybridge.Batch;
import org.pybridge.BatchFunction;
import org.pybridge.Tensor;
import org.pybridge.internal.memory.Leases;
import org.pybridge.internal.wire.Parcel;

/** A Python callable. It runs on the calling thread, and no lock is held meanwhile. */
public final class PythonFunction implements BatchFunction {
  private final Consumer<Call> python;

  public PythonFunction(Consumer<Call> python) {
    this.python = python;
  }

  @Override
  public Batch apply(Batch inputs) {
    Call call = new Call(inputs);
    try {
      Gate.require(() -> python.accept(call));
      if (call.failure != null) {
        throw call.failure;
      }
      // Not within Python's call, which would turn what this throws into an exception of its own.
      INSIDES.claim(inputs, false); // The function may work in place.
      INSIDES.claim(call.outputs, true);
      return call.outputs;
    } catch (RuntimeException | Error e) {
      call.outputs.close();
      throw e;
    } finally {
      // The Python exception's traceback refers to the call: a cycle that neither collector sees.
      call.failure = null;
      // The inputs' leases end here, so that closing the inputs frees them at once.
      Leases.sweepBefore(4096);
    }
  }

  /** One call, as Python sees it. If it fails, Python takes back all that it has lent for it. */
  public static final class Call {
    private final Batch inputs;
    private final Batch outputs = new Batch();
    private RuntimeException failure;

    private Call(Batch inputs) {
      this.inputs = inputs;
      inputs.names();
    }

    /** Opens a lease on each input. Python must wrap the parcel, or the leases never end. */
    public Parcel inputs() {
      return Parcel.share(inputs);
    }

    /** Takes the terms of a loan, as {@link Loans#borrow} reads them. */
    public void addTensor(String name, byte[] terms) {
      Loans.addTensor(outputs, name, Loans.borrow(terms));
    }

    public void addRagged(String name, byte[] values, byte[] offsets) {
      try (Tensor flat = Loans.borrow(values);
          Tensor starts = Loans.borrow(offsets)) {
        INSIDES.addRagged(outputs, name, flat, starts);
      }
    }

    public void addStrings(String name, byte[] text) {
      Loans.addStrings(outputs, name, Loans.borrow(text));
    }

    public void addStringLists(String name, byte[] text) {
      Loans.addStringLists(outputs, name, Loans.borrow(text));
    }

    public void fail(String traceback, long key) {
      failure = new PythonException(traceback, key);
    }
  }
}
