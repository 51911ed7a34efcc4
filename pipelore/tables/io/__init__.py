"""Read files and frames into unparsed cells, and write tables.

- `files`: opens a file and detects its format, with `unpacking`, `decoding` and `limits`.
- `formats`: the table of formats. Add a new one there.
- `sheet`: the options that a reader takes and the `Sheet` that it returns.
- `csv`, `json_lines`, `parquet`, `arff`, `excel` with `workbook`, and `frames`: the readers.
- `layout`, `header`, `totals`: find the table among titles, notes and subtotals.
- `nested`: splits vectors, records and lists into plain columns.
- `folders`, `pictures`: find the picture files that cells name, and decode them.
- `writing`: writes CSV, Parquet and Excel.
"""
