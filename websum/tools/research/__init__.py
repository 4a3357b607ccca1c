"""The tools that start from a web search: `search`, `research`, `answer` and `find_similar`.

A call searches and reads the results (`findings.py`). `search` and `find_similar` then list them (`listing.py`).
`research` and `answer` choose quotes (`inquiry.py`), which are graded (`grade.py`) and numbered (`sessions.py`).
"""
