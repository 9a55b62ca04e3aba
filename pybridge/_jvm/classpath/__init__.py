"""The class path: what users may write, what is in the jars, and extending a running JVM's."""
