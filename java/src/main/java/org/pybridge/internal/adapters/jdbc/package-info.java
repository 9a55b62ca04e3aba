/** All that stands behind {@code JdbcSource}: connections, dialects, columns and their types. */
package org.pybridge.internal.adapters.jdbc;
