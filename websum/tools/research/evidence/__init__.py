"""What the tools that start from a question share: searching, reading many pages, grading and citing."""
