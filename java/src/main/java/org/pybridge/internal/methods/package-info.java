/** Runs a user's {@code map} or {@code filter} on the rows of a source of columns. */
package org.pybridge.internal.methods;
