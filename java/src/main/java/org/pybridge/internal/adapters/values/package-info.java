/**
 * Tells what a user's objects hold: a {@code ValueType} says whether a class is a number, text, a
 * list or a record, and a record has {@code Members}. Scala, Kotlin, Avro, Protobuf and Jackson are
 * known by the names of their types, so none of them is a dependency.
 */
package org.pybridge.internal.adapters.values;
