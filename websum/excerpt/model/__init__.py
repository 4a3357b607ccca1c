"""The model's choice: it reads chunks and quotes them, and its quotes are located in the page."""
