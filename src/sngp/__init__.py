"""Symbolic regression by Single Node Genetic Programming."""
