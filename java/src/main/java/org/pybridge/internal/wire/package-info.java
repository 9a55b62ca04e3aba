/** What crosses to Python: a sealed batch, its layout, its leases, and a failure. */
package org.pybridge.internal.wire;
