/**
 * Reads Parquet files as the stage's columns.
 *
 * <p>parquet-java parses footers and page headers, and decodes levels and values. This package
 * checks each size before that library sees it, and lays what it gives into off-heap columns.
 *
 * <p>A <em>leaf</em> is a column as a file stores it. Its <em>entries</em> each have a repetition
 * level, which says at what depth a list goes on, and a definition level, which says how much of
 * the path is not null. Only an entry that is fully defined has a value.
 */
package org.pybridge.internal.parquet;
