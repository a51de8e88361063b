"""The terms that several tasks share, with their Stan functions.

`yoked program` prints the docstring of each concrete term, so that is where its equations are.
"""
