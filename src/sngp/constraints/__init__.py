"""What the user requires of a formula: shapes, units and structure, behind one protocol."""
