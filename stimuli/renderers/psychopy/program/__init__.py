"""The program that runs in PsychoPy's environment.

It imports nothing of yoked, and keeps to Python 3.10, which PsychoPy Standalone bundles.
"""
