"""What a user knows before the fit: templates, guesses, shapes, units, structure, and operators and losses."""
