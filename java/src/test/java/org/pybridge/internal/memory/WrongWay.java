package org.pybridge.internal.memory;

import org.pybridge.internal.engine.Engine;
import org.pybridge.internal.wire.WrongWayBack;

/** Breaks the architecture on purpose, so that {@code ArchitectureTest} can show its rules fail. */
public final class WrongWay {
  public Engine engine;
  public WrongWayBack back;
}
