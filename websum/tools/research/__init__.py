"""The tools that start from a web search: `search`, `research`, `answer` and `find_similar`.

A call runs its queries (`searches.py`) and reads the results (`pages.py`). For `research` and `answer`, an Inquiry
(`inquiry.py`) then chooses quotes, which are graded (`grade.py`) and numbered (`sessions.py`).
"""
