"""Gets the jobs of a plan done: in this process, in workers, or on a cluster."""
