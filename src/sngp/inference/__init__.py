"""The statistical layer: every proposer's formulas are fitted, weighed and chosen here."""
