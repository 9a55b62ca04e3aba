/** The public kinds of source as datasets, and the one way out: a dataset as a public source. */
package org.pybridge.internal.adapters.sources;
