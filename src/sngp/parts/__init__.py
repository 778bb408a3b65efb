"""Templates with parts to search for."""
