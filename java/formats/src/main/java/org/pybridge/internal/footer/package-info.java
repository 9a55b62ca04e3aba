/**
 * Parses and checks a Parquet file's footer: its leaves, their types, and where their pages are.
 */
package org.pybridge.internal.footer;
