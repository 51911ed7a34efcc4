"""Find the columns that a text asks to predict."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from pipelore.descriptions.sentences import Sentence
from pipelore.descriptions.words import compiled, stems_in, words_in

_TARGET = r"(?:targets?|(?:dependent|response|outcome) variables?|label columns?)"
_NAMED_AFTER = compiled(
    rf"\b{_TARGET}(?:\s+(?:variables?|columns?|fields?))?"
    r"(?:,?\s+(?:is|are|called|named)\b|\s*[:=(,]|(?=\s+[`'\"\w]))(?:\s+(?:called|named"
    r"|the|column)\b)*"
)
_BEFORE_A_BARE_TARGET = compiled(r"(?:^|[,;]|\b(?:for|of|predict) the|\bwith)\s*$")
_NAMED_BEFORE = compiled(
    r"(?:^|[;,] )[-+|\s]*(?P<names>[^;:|]{1,120}?)(?:\s+(?:is|are)|\s*[:|(]|\s+-)\s*"
    rf"(?:this is\s+)?(?:the\s+|our\s+)?(?:binary\s+)?{_TARGET}\b"
)
_PREDICTS = compiled(
    r"(?<!not )(?<!n't )(?<!never )\b(?:predict(?:s|ing)?|forecast(?:ing)?|estimat(?:e|ing)"
    r"|classify(?:ing)?|detect(?:ing)?|identify|^find|^flag|^model|^regress"
    r"|prediction of|(?:build|train|fit) an? (?:model|classifier) (?:for|of)"
    r"|(?:know|tell me|find out)(?= wh| if))\b:?|^(?=(?:which|who) .*\?)"
)
_INPUTS = compiled(
    r"\s(?:from|using|given|based on|by|with|within|without|so that|but|not(?<=, not)|rather than"
    r"|instead of|ignoring|optimi[sz]\w+|maximi[sz]\w+|minimi[sz]\w+)\b|;|\((?=[^()]*[:,=])"
    r"|, (?-i:F1|R2)\b"
)
_PREPOSITION = compiled(r"\s(?:of|for|in|at|on|per|to|as|into|after|before|during|over)\s")
_QUESTION = compiled(r"^\s*(?:which|whether|if|who|when)\b")
_LIST = compiled(r"\s*(?:,\s*and\b|,|\band\b|&)\s*")
_QUOTED = re.compile(r"`([^`]+)`|\"([^\"]+)\"|(?<!\w)'([^']+)'")
_CODE_NAME = re.compile(r"[A-Za-z]\w*(?:_\w+|[a-z][A-Z]\w*|\d)")
_HEADER = re.compile(r"[A-Za-z_][\w .-]{0,60}(?:, ?[\w.][\w .-]{0,60})+")
# The last column of a table that lists files, columns or dates.
_EXPLAINING = compiled(
    r"description|meaning|definition|contents?|notes?|(?:data )?type|date|example"
)
# These say what form a prediction has, or pad a column's name.
_GENERIC = frozenset(
    stems_in(
        "probability probabilities likelihood chance risk value number amount total count level "
        "variable column target label class flag status type indicator outcome corresponding "
        "binary yes yn percentile quantile th median expected future next new many much"
    )
)
_CLASSES = compiled(r"multi-? ?class|number of class|each (?:of the (?:\w+ )?)?class")
_USUAL_NAMES = ("target", "label")
_LINES_BEFORE_A_SAMPLE, _MOST_WORDS_OF_A_HEADER = 8, 4


@dataclass(frozen=True)
class AskedTargets:
    names: tuple[str, ...]
    source: str  # where the text says so, to follow "from"


def sample_header(text: str) -> list[str]:
    """The columns of the sample submission that the text shows, or none."""
    cleaned = (
        line.replace("\\_", "_").replace('"', "").strip(" \t`\\>") for line in text.splitlines()
    )
    lines = list(filter(None, map(_with_commas, cleaned)))
    for place, (line, row) in enumerate(pairwise(lines)):
        if not _HEADER.fullmatch(line) or line.endswith("."):
            continue
        names = [name.strip() for name in line.split(",")]
        is_row = row.count(",") >= len(names) - 1 or ("..." in line + row and "," in row)
        is_row &= " " not in names[0] and (", " not in row or bool(re.search(r"\d", row)))
        is_row &= not _EXPLAINING.fullmatch(names[-1])
        is_shown = (
            "submi" in " ".join(lines[max(place - _LINES_BEFORE_A_SAMPLE, 0) : place]).lower()
        )
        if (
            is_row
            and is_shown
            and all(len(name.split()) <= _MOST_WORDS_OF_A_HEADER for name in names)
        ):
            return names
    return []


def _with_commas(line: str) -> str:
    """A row of a Markdown table, or with semicolons or tabs, as a row with commas."""
    if re.fullmatch(r"[-|: ]+", line):
        return ""
    cells = re.split(r"\||\t|;(?! )", line.strip("| "))
    return ",".join(each.strip(" `") for each in cells)


def asked_targets(
    sentences: Sequence[Sentence], columns: Sequence[str], header: Sequence[str]
) -> AskedTargets | None:
    """The targets among `columns` or, if there are none, as the text names them."""
    return next(_readings(sentences, _Names(columns), header), None)


def _readings(
    sentences: Sequence[Sentence], names: "_Names", header: Sequence[str]
) -> Iterator[AskedTargets]:
    shown = [names.exactly(each) for each in header[1:]]
    in_sample = AskedTargets(tuple(filter(None, shown)), "the sample submission in the text")
    if names.columns and shown and all(shown):
        yield in_sample
    sentences = [each for each in sentences if each.topic != "rules"]
    stated = [(each, found) for each in sentences if (found := _stated(each.text, names))]
    clauses = [
        (each, _INPUTS.split(each.text[verb.end() :])[0])
        for each in sentences
        for verb in _PREDICTS.finditer(each.text)
    ]
    if not names.columns and shown and "..." not in header:
        has_classes = len(shown) > 1 and any(_CLASSES.search(each.text) for each in sentences)
        is_vague = header[1].lower().startswith("predict")
        if not has_classes and not (is_vague and stated):
            yield in_sample
    if stated:
        # A list of columns may mark each of several targets on its own line.
        every = dict.fromkeys(name for _, found in stated for name in found)
        yield AskedTargets(tuple(every) if names.columns else stated[0][1], stated[0][0].quoted)
    for is_loose in (False, True):
        for sentence, clause in clauses:
            if found := _predicted(clause, names, is_loose=is_loose):
                yield AskedTargets(found, sentence.quoted)
    for sentence in sentences:
        topic = sentence.is_request and re.match(
            r"(.+?) (?:prediction|forecast|model)", sentence.text
        )
        if topic and not clauses and (name := names.meant_by(topic[1], is_loose=False)):
            yield AskedTargets((name,), sentence.quoted)
    usual = [name for name in names.columns if name.casefold() in _USUAL_NAMES]
    if len(usual) == 1:
        yield AskedTargets((usual[0],), "its name, as the text names no other column")


def _stated(text: str, names: "_Names") -> tuple[str, ...]:
    """The columns in such statements as "the target is X" and "X - the target"."""
    if (before := _NAMED_BEFORE.search(text)) and (
        found := names.listed(before["names"], whole=True)
    ):
        return found
    for after in _NAMED_AFTER.finditer(text):
        is_denied = re.search(
            r"(?:\bnot|n't|\bwithout)\s+(?:the\s+|an?\s+)?$", text[: after.start()]
        )
        # A "target market" is no column.
        is_naming = (
            " " in after[0]
            or not after[0].isalpha()
            or _BEFORE_A_BARE_TARGET.search(text[: after.start()])
        )
        if is_naming and not is_denied and (found := names.listed(text[after.end() :])):
            return found
    return ()


def _predicted(clause: str, names: "_Names", *, is_loose: bool) -> tuple[str, ...]:
    """The columns that the object of "predict" means."""
    clause = clause.rpartition(" into ")[2]  # as in "classify each flower into its species"
    if question := _QUESTION.match(clause):
        # In "which customers churn", the subject is the row and what follows is the target.
        clause = clause[question.end() :]
        subject = re.match(
            r"\s*(?:or not\s+)?(?:(?:an?|the|each|of|our|my)\s+)*\S+\s(?=\s*\w)", clause
        )
        if subject and question[0].strip().lower() != "who":
            clause = clause[subject.end() :]
    if not is_loose and (found := names.listed(clause, whole=True)):
        return found
    first, *others = _LIST.split(clause)
    targets = [names.meant_by(first, is_loose=is_loose)]
    if _PREPOSITION.search(first) and not re.search(r"\b(?:number|amount|value) of", first):
        others = []  # "the price of flats and houses"
    for part in others:
        # Any other word, as in "and ignore age", shows that the list has ended.
        name = names.meant_by(part, is_loose=False) or names.meant_by(part, is_loose=True)
        is_bare = name and {*stems_in(_PREPOSITION.split(part)[0])} <= {*stems_in(name), *_GENERIC}
        targets.append(name if is_bare else None)
    return tuple(dict.fromkeys(map(str, takewhile(bool, targets))))


class _Names:
    """Matches phrases with the table's columns or, if there are none, with what looks like one."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = columns
        self._spelled = {"".join(words_in(name)): name for name in reversed(columns)}
        self._written = set(columns)
        stems = {name: stems_in(name) for name in columns}
        self._stems = {n: set(s) for n, s in stems.items() if s and s[-1] != "id"}

    def exactly(self, phrase: str) -> str | None:
        phrase = phrase.strip(" `'\".:()")
        if not self.columns or phrase in self._written:
            return phrase or None
        spelled = "".join(words_in(phrase))
        return self._spelled.get(spelled) if spelled else None

    def listed(self, text: str, *, whole: bool = False) -> tuple[str, ...]:
        """The columns that the text begins with, as in "a, b and c". With `whole`, all of it."""
        found: list[str] = []
        for part in _LIST.split(text.strip(" ,")):
            words = re.sub(r"^(?:the|both)\s+", "", part.strip(), flags=re.IGNORECASE).split()
            lengths = [len(words)] if whole else range(min(len(words), 8), 0, -1)
            length = next((n for n in lengths if self._is_name(" ".join(words[:n]))), 0)
            if not length:
                return () if whole else tuple(found)
            found.append(str(self.exactly(" ".join(words[:length]))))
            if length < len(words):
                break
        return tuple(dict.fromkeys(found))

    def meant_by(self, phrase: str, *, is_loose: bool) -> str | None:
        """The column whose words the phrase has or, if `is_loose`, the one with its main word."""
        for quoted in _QUOTED.finditer(phrase):
            if not re.search(r"\b(?:each|every|per)\b", phrase[: quoted.start()]):
                return self.exactly(quoted[0]) if self._is_name(quoted[0]) else None
        seen: list[str] = []
        for part in _PREPOSITION.split(f"{phrase} "):
            seen += stems_in(part)
            if not _GENERIC.issuperset(s for s in seen if not s.isdecimal()):
                break
        if not seen:
            return None
        # A name may span a preposition, as `time_to_failure` does.
        everything = set(stems_in(phrase))
        head = next((each for each in reversed(seen) if each not in _GENERIC), seen[-1])
        fits = {}
        for name, stems in self._stems.items():
            is_whole = (stems - _GENERIC or stems) <= everything
            if is_loose and head in stems:
                fits[name] = len(stems & everything), 0
            elif not is_loose and is_whole and not stems.isdisjoint((head, seen[-1])):
                fits[name] = len(stems & everything), -len(stems)
        most = max(fits.values(), default=None)
        best = [name for name, fit in fits.items() if fit == most]
        return best[0] if len(best) == 1 else None

    def _is_name(self, phrase: str) -> bool:
        if self.columns:
            # "a" and "in" are seldom meant as the columns of those names.
            is_plain = not stems_in(phrase) and phrase not in self._written - {"a"}
            return not (is_plain and not _QUOTED.match(phrase)) and self.exactly(phrase) is not None
        bare = phrase.strip(".:()")
        is_marked = _QUOTED.fullmatch(bare) or _CODE_NAME.fullmatch(bare)
        return bool(is_marked and re.fullmatch(r"\w{2,}", bare.strip("`'\"")))
