"""A user's formula with named constants, fitted without starting values."""
