"""Reading the store for comparisons, watches and clusters, on behalf of jobs and commands."""
