"""The paths, commands, symbols and variables that prose names, and whether they are still there.

History is the test: a reference is broken if it existed when it was written, and is gone now.
`markdown` finds the references of a text, and `context` how each is meant. `paths`, `symbols` and
`targets` each see which of one kind are missing, `judging` finds the commit that wrote those, and
`claims.follow` where they went.
"""
