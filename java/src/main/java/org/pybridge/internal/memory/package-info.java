/** Off-heap memory: raw access, blocks, their pool, budgets, leases and the quarantine. */
package org.pybridge.internal.memory;
