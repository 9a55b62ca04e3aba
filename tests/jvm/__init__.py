"""Starting the JVM, living beside it, and its class path."""
