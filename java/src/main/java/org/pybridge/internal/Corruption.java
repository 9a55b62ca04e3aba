package org.pybridge.internal;

/**
 * Marks an exception which means that a source may have overwritten batches it gave earlier. The
 * loader raises it at once, where any other failure waits behind the queued batches.
 */
public interface Corruption {}
