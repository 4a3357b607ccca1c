"""The market tools. Each tool's module is imported only when that tool is used.

A tool asks its sources through a `MarketCall` (call.py), which takes each request to the shared `Gateway`.
"""
