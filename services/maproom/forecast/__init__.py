"""Odds for plans, by playing them out."""
