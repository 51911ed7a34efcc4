"""The library classes that a stored pipeline may name, and the settings that it may give them.

allowed/      one allow-list of classes for each library
entry         `LibraryClass`, which describes a class without importing it
lookup        finds an entry by a name or a class
rules         which texts, lists and dicts each setting may hold
functions     the functions and dtypes that a setting may name
spellings     the names and values of older versions, and the boosters' aliases
settings      turns a user's settings into stored ones, and checks stored ones
combinations  settings that a class refuses together
building      makes the estimator
steps         a class as one step among Pipelore's own operators

Stored pipelines come from shared graphs and snapshots. So nothing outside the allow-lists is ever
imported, and no setting can open a file or an address, run code or hold a cell's value.
"""
