"""Optional embeddings and rerankers, which refine the built-in ranking."""
