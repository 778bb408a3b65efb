"""Curves as a scientist writes them: with a height, a centre and a width, or whatever else is natural to each."""
