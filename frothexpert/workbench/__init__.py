"""The knowledge engineer's tools: check, test, explain, replay and import."""
