/** Finds, compiles and constructs a source, and presents every kind as a {@code BatchSource}. */
package org.pybridge.internal.launch;
