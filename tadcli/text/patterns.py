"""Links and mentions, as the models see them.

Saved models depend on these patterns, so they are part of the model format. `anonymise` has wider
ones, since it must find every name and may change from release to release.
"""

LINK = r"https?://[!-~]*"
MASKED_LINK = "HTTPURL"
MENTION = r"@(?<![A-Za-z0-9_]@)[A-Za-z0-9_]+(?:[.@-][A-Za-z0-9_]+)*"
