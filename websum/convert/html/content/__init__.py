"""Chooses a page's main content.

`choice` is the way in. It cuts the page into `units`, has the `model` score their `features`, and takes `verdicts`.
"""
