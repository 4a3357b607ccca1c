"""The tools that start from a question: research, answer, search and find_similar."""
