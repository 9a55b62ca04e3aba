"""The process's one JVM: finding, starting and joining it, its signals and its shutdown."""
