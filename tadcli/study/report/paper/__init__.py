"""The report's tables and charts, fit for a paper.

`study`, `backtest` and `shares` lay them out with captions, `markup` turns them into LaTeX or
Markdown, and `files` fills the folder.
"""
