"""What every package shares: errors, progress, arrays, kernels and tag cleaning."""

VERSION = "0.3.0"
