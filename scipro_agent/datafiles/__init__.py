"""A user's file as labelled arrays. Nothing here knows of questions.

`reader.read_file` tells a file's format, has one of `formats/` or the general reader in
`delimited/` make a `Scan` of it, and returns the `Table` that the user's options choose.
"""
