"""skrub. Its joiners hold a second table, and its `LLMEncoder` downloads a model."""

from functools import partial

from pipelore.pipelines.operators.libraries.entry import Library

_listing = partial(Library("skrub", "skrub").listing, handles_missing=True)

CLASSES = (
    *_listing("", "TableVectorizer", "encode", seconds=0.3, reads="any", shape="frame"),
    *_listing("", "ApplyToCols", "transform", reads="any", shape="frame", wraps=True),
    *_listing("", "Cleaner", "clean", seconds=0.05, reads="any", shape="frame"),
    *_listing("", "ToFloat ToDatetime ToCategorical", "clean", reads="any", shape="column"),
    *_listing(
        "", "StringEncoder MinHashEncoder", "expand", seconds=0.3, reads="text", shape="column"
    ),
    *_listing("", "GapEncoder", "expand", seconds=2.0, reads="text", shape="column"),
    *_listing("", "DatetimeEncoder", "expand", reads="dates", shape="column"),
    *_listing("", "SimilarityEncoder", "encode", seconds=0.1, reads="categories"),
    *_listing("", "CatEncoder", "encode", seconds=0.05, reads="categories", shape="column"),
    *_listing("", "SquashingScaler", "transform"),
    *_listing("", "SelectCols DropCols DropSimilar", "select", reads="any", shape="frame"),
    *_listing("", "DropUninformative", "select", reads="any", shape="column"),
)
