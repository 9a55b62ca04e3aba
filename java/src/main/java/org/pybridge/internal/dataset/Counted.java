package org.pybridge.internal.dataset;

/**
 * Marks a source whose iterators are {@link Divisible}, and cost nothing until they are read. Its
 * loader has a length, and shares the rows out itself.
 */
public interface Counted {}
