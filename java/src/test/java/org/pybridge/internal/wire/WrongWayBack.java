package org.pybridge.internal.wire;

import org.pybridge.internal.memory.WrongWay;

/** The other half of a cycle with {@link WrongWay}. */
public final class WrongWayBack {
  public WrongWay forth;
}
