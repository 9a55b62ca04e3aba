/** Arrow's IPC files and streams: finding their messages, checking them, and reading them. */
package org.pybridge.internal.ipc;
