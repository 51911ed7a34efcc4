"""Recipes for derived features. `recipe` defines one, and each other module holds some."""
