"""The report's tables and charts, fit for a paper.

`study` and `backtest` spell out names and write captions, `markup` turns a table into LaTeX or
Markdown, and `files` fills the folder.
"""
