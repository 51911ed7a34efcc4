"""The allow-lists. Each module has the `CLASSES` of one library, and imports none of them.

A class is left out if it is deprecated, drops rows or reads other rows when it predicts, needs
several targets or a second table, or downloads anything.
"""
