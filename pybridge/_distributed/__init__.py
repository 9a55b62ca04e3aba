"""Which rank this process is, and how the ranks stay in step. It never imports JPype."""
