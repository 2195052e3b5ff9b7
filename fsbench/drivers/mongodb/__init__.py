"""What the two MongoDB drivers share: the server, its tools on the target, and latency histograms."""
