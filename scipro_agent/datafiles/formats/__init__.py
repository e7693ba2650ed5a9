"""One module for each format, with `recognises(file)` and `read(file)`. `reader.py` lists them."""
