"""Read a file or a frame into a table of typed columns.

- `table`: `read_table`, the entry point, and the `Table` that it returns.
- `io`: the file formats, which give unparsed cells.
- `inference`: infers each column's kind and notation from those cells.
- `columns`: the `Column` record of those decisions, and parsing later cells by it.
- `picture_columns`: turns the cells that name picture files into pictures.
- `text_dtype`: the dtype of text columns.
- `names`: cleans and matches column names.
- `fingerprint`: a table's id and family, as the graph stores them.
"""
