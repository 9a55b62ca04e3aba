/**
 * Shares out files that are read a group of rows at a time.
 *
 * <p>An epoch puts the groups in an order, and so numbers all rows. Each shard reads one range of
 * those numbers, which may start and end within a group.
 */
package org.pybridge.internal.dealing;
