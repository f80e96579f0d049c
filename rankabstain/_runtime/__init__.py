"""How work runs on the machine: kernels, threads, memory and files."""
