/** The border with Python: the calls that it makes for each batch, and all calls into it. */
package org.pybridge.internal.python;
