"""Holding time and memory within bounds: caches, deadlines and worker processes."""
