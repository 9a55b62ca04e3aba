"""What both copying and lending need of CUDA: its driver, graph captures and pinned memory."""
