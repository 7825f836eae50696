"""The benchmark: workloads, servers, jobs and the runner that times them."""
