/** Arrow Java's vectors and readers, whose memory a tensor can share. */
package org.pybridge.internal.vectors;
