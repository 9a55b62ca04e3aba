/** Finds files, judges their folders and reaches their bytes, for every format. */
package org.pybridge.internal.files;
