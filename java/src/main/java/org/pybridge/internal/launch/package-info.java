/** Finds, compiles and constructs the user's classes. */
package org.pybridge.internal.launch;
