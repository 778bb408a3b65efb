"""The default search: Single Node GP that finds a formula one term at a time."""
