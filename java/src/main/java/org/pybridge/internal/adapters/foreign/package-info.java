/** Memory that pybridge did not allocate: direct buffers, segments and JavaCPP pointers. */
package org.pybridge.internal.adapters.foreign;
