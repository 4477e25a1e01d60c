"""The clients of the soak workload, and the server that is killed under them."""
