/** Kafka's topics as a {@code SplitSource}. The class path must have {@code kafka-clients}. */
package org.pybridge.kafka;
