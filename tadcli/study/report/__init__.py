"""Result rows as something to read.

`rows` checks them, `verdict` puts them in words, and `outline` lays them out as the tables and
charts of `blocks`. `page` turns that into HTML, and the command line draws the same on a terminal.
"""
