/** Raw memory, its pool, and class loading. Nothing here is API: any release may change it. */
package org.pybridge.internal;
