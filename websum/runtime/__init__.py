"""Holding time and memory within bounds: caches, deadlines, tasks and worker processes."""
