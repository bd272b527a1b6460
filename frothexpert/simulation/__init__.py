"""A simulated circuit and crew, for the demo and for long runs of the real loop."""
