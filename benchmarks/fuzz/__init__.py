"""Seeded fuzzing of the parsers. Each module with `TARGETS` adds its own."""
