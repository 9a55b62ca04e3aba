/** The manifest of a folder that Spark wrote, for the jars that write and read such folders. */
package org.pybridge.internal.manifest;
