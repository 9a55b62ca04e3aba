/** Files in object stores, which Python's client reaches: what to fetch of them, and when. */
package org.pybridge.internal.buckets;
