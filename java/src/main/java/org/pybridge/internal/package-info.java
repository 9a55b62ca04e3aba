/**
 * The accessor to the insides of the public types, and the few helpers that several packages share.
 *
 * <p>Nothing in this package or below it is API: any release may change it.
 */
package org.pybridge.internal;
