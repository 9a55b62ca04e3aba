/** Typed columns in off-heap memory, and the fields that are made from them. */
package org.pybridge.internal.column;
