/**
 * What is left of an epoch, and who reads it. All of it is plain data and arithmetic, on which
 * saved states depend.
 */
package org.pybridge.internal.place;
