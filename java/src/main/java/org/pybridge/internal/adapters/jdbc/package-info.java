/** A SQL query as a dataset: connections, dialects, and the exact reading of each type. */
package org.pybridge.internal.adapters.jdbc;
