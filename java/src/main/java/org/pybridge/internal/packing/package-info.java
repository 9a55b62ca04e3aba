/** Joins a column's lists, and cuts them into rows of one length. */
package org.pybridge.internal.packing;
