"""How work runs on the machine: kernels, threads, progress, memory and files."""
