"""One form for all groups and categories, with constants that may depend on their levels."""
