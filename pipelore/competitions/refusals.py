"""Say which kinds of task cannot be solved, and what in the folder shows that it is one."""

import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from pipelore.competitions.cells import letters_of, text_of
from pipelore.competitions.competition import ObstacleError
from pipelore.competitions.contents import Contents
from pipelore.errors import counted, listed
from pipelore.tables.io.formats import formats_by_ending
from pipelore.tasks.target import MOST_CLASSES

_SOLVED = "Pipelore predicts classes and numbers for each row, from tables, text and pictures."
_ARCHIVES = (".7z", ".rar", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zip", ".001")
_UNREADABLE = {
    "audio": (".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff", ".m4a"),
    "video": (".mp4", ".avi", ".mov", ".mkv", ".webm"),
    "medical scans": (".dcm", ".dicom", ".nii", ".mhd", ".svs"),
    "arrays": (".npy", ".npz", ".h5", ".hdf5", ".mat", ".nc", ".bson", ".tfrec", ".tfrecord"),
    "a file for each row": (*filter(None, formats_by_ending()), ".xyz", ".html"),
}
_STRUCTURED = {
    "masks (segmentation)": re.compile(r"encodedpixels|rle|rlemask|segmentation"),
    "boxes or spans (detection)": re.compile(r"predictionstring|bbox(?:es)?|[xy](?:min|max)"),
}


def unread(contents: Contents) -> tuple[str, str] | None:
    """The data in the folder that cannot be read, and the remedy or the reason."""
    endings = Counter(path.suffix.lower() for path in contents.others)
    counts = {kind: sum(endings[each] for each in own) for kind, own in _UNREADABLE.items()}
    if counts[kind := max(counts, key=counts.__getitem__)]:
        ending = max(_UNREADABLE[kind], key=endings.__getitem__)
        return f"{kind} ({counted(endings[ending], f'{ending} file')})", _SOLVED
    if packed := [str(path) for path in contents.others if path.suffix.lower() in _ARCHIVES]:
        return listed(packed), "Of archives, only zips are opened, so unpack any other first."
    return None


def lacking(contents: Contents, what: str) -> str:
    """A sentence that says what is missing, and then any unreadable data that may explain it."""
    if found := unread(contents):
        return f"{what}. The folder holds {found[0]}, which cannot be read. {found[1]}"
    return f"{what}."


def refuse_structured(asked: Sequence[str]) -> None:
    """Refuse a sample whose columns ask for masks or boxes."""
    for what, pattern in _STRUCTURED.items():
        names = [name for name in asked if pattern.fullmatch(letters_of(name))]
        # Numbers for one box in each picture are plain targets, unless there is a class too.
        if names and not all(letters_of(name)[1:] in ("min", "max") for name in asked):
            raise ObstacleError(f"The sample asks for {what} in {names[0]!r}. {_SOLVED}")


def refuse_many_classes(name: str, cells: pd.Series) -> None:
    """Refuse a target that has too many values to be classes."""
    text = text_of(cells).dropna()
    if (count := text.nunique()) <= MOST_CLASSES:
        return
    if text.str.contains(" ").mean() > 0.5:
        what = "text or lists, as in translation, extraction, tagging, ranking or segmentation"
    else:
        what = f"more than the limit of {MOST_CLASSES} classes"
    raise ObstacleError(
        f"The target {name!r} has {count:,} different values, so the task asks for {what}. "
        f"{_SOLVED} If it is an amount, pass --problem regression. If it is not the target, pass "
        "--target."
    )
