"""Degrees, fuzzy sets, variables, defuzzifying, and beliefs in an operator's words."""
