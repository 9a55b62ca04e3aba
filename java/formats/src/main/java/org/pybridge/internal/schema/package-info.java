/** The types of files' columns, and the one merge of many files' schemas into a table's. */
package org.pybridge.internal.schema;
