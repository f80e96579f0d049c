"""What every layer builds on: checked inputs, relations, kernels, threads and memory."""
