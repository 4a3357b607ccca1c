"""Documents and a question to passages: the built-in ranker, then the semantic tier, then the model."""
