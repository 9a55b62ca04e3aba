/** What a source states about itself, and how its rows are read and shared out. */
package org.pybridge.internal.dataset;
