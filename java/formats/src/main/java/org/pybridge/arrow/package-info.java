/**
 * Batches from Arrow Java: {@link org.pybridge.arrow.ArrowBatches} for any reader, and {@link
 * org.pybridge.arrow.ArrowFile} for an IPC file.
 */
package org.pybridge.arrow;
