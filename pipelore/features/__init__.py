"""Derived features: recipes for them, and a screening that picks those that help."""
