"""Find the names of metrics in a sentence, and how the sentence speaks of each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pipelore.descriptions.metric_names import (
    HARMLESS,
    UNKNOWN,
    WORDINGS,
    Wording,
)
from pipelore.descriptions.sentences import Sentence
from pipelore.descriptions.words import FUNCTION_WORDS, compiled

SPACES = str.maketrans('-_`"', "    ")
_MOST_MODIFIERS = 6
STATED = 2
_ARTICLE = r"\s*(?:(?:the|an?|their|your|its|our)\s+)?"
_ANNOUNCES = (
    r"\b(?:evaluat(?:ed?|ion|es)|scored?|scoring|judged?|ranked|assess(?:ed)?|measured?|graded?)\s+"
    r"(?:[\w']+\s+){0,4}?(?:on|upon|by|using|uses|with|according to|via|through|in terms of|as)\b:?"
    r"|\b(?:metrics?|criterion|scoring|evaluation|(?:your|final|the) score|loss function)"
    r"(?:(?:\s+[\w']+){0,8}?\s+(?:is|are|be)\b:?|\s*[:=|])|\bmetric\b"
)
_ANNOUNCED = compiled(_ANNOUNCES)
_JUST_ANNOUNCED = compiled(rf"(?:{_ANNOUNCES})(?:{_ARTICLE}(?:mean|average) of\b)?{_ARTICLE}$")
_ANNOUNCED_AFTER = compiled(
    r"^[^,;]{0,40}?\b(?:(?:is|as|be) (?:the|our|my|an?) (?:\w+ ){0,2}(?:metric|measure|criterion)"
    r"|to (?:score|evaluate|measure|judge|rank)\b|(?:is what )?(?:matters|counts)\b)"
)
_WISHED = compiled(rf"\b(?:(?:optimi|maximi|minimi)[sz]\w+(?: for)?|care about){_ARTICLE}$")
_REQUESTED = compiled(rf"\b(?:by|use|using|on|for|with){_ARTICLE}$")
_ABOUT_SCORING = compiled(
    r"\b(?:submissions?|models?|predictions?|entries|competition|challenge|performance|solutions?"
    r"|results?|success|metric|you|your|we)\b|^\W*(?:evaluat|scor|judg)"
)
_IDLE_WORDS = compiled(
    r"\btop\s*1\b|\bper (?=class|column|label|target)|\b(?:image|text) (?=class)"
)
_VERBS = compiled(r"(?:optimi|maximi|minimi)[sz]\w+|us(?:e|es|ing)|want|need|get|report|called")
_DENIED = compiled(
    r"(?:\b(?:not|no|never|nor|neither|than|instead of|unlike|ignor\w+|without|avoid|forget"
    r"|regardless of|(?:changed|switched|moved) from|replac\w+|opposed to)|n't)"
    r"(?:\s+(?:be|been|longer|just|only|simply|really|to|on|by|for|about|in|with|using|use|used"
    r"|based|evaluated?|scored?|judged?|ranked|measured?|optimi[sz]\w+|care|want|need|interested"
    rf"|it|them|submissions|models))*{_ARTICLE}$"
)
_DENIED_AFTER = compiled(
    r"^(?:\s*\([^()]*\))?\s*(?:score\s+|alone\s+)?(?:(?:is|are|was|would|will|does|can|should)"
    r"(?: be)?\s*(?:not|n't|no longer|misleading|useless|meaningless|irrelevant|unsuitable"
    r"|a poor|a bad)|won't)"
)
_ALSO = compiled(r"\s*(?:or|and|/|\()\s*")
_IN_PASSING = compiled(
    r"\b(?:last year|previous(?:ly)?|originally|earlier|formerly|baseline|benchmark|secondary"
    r"|ties?|also (?:be )?(?:report|show|display)\w*|for (?:reference|information)|achieved"
    r"|reached)\b"
)
WRAPPED = compiled(
    r"\b(?:(?:modified|custom\w*|weighted|adjusted|harmonic|geometric|special)\s+\w+|log|logarithm"
    r"|ratio|product|combination|blend|mix|variant|variation|modification|extension|minimum|worst)"
    r"\s+of\s+(?:[\w']+\s+){0,3}$|\bcombin(?:es|ing)\s+(?:\w+\s+){0,3}$"
)


@dataclass(frozen=True)
class Mention:
    sentence: Sentence
    start: int
    end: int
    wording: Wording | None  # None for words that only look like a metric's name

    @cached_property
    def text(self) -> str:
        return self.sentence.text.translate(SPACES)

    @property
    def name(self) -> str:
        return self.text[self.start : self.end].casefold()

    @property
    def metric(self) -> str | None:
        return self.wording.metric if self.wording else None

    @cached_property
    def phrase_start(self) -> int:
        """Where the words that modify the name begin."""
        start = self.start
        for word in reversed([*re.finditer(r"[\w'%.]+|\S", self.text[:start])][-_MOST_MODIFIERS:]):
            found = word[0].lower()
            is_word = re.fullmatch(r"[^\W\d][\w']*|\d+", found) and not _VERBS.fullmatch(found)
            if not is_word or found == "metric" or (found in FUNCTION_WORDS and found != "per"):
                break
            start = word.start()
        return start

    @property
    def modifiers(self) -> list[str]:
        words = self.text[self.phrase_start : self.start].lower()
        if self.lead.lower().endswith("out of "):
            words = words.removeprefix("sample").removeprefix("fold")
        return _IDLE_WORDS.sub("", words).split()

    @property
    def lead(self) -> str:
        return self.text[: self.phrase_start]

    @property
    def rest(self) -> str:
        return self.text[self.end :]

    @cached_property
    def is_announced(self) -> bool:
        """Whether it is the object of such words as "are scored on"."""
        return self._is_about_scoring and bool(_JUST_ANNOUNCED.search(self.lead))

    @cached_property
    def emphasis(self) -> int:
        """`STATED` if the sentence calls it the metric, 1 if it asks for it, and otherwise 0."""
        is_ordinary = self.wording is None or self.wording.is_ordinary
        follows = self._is_about_scoring and _ANNOUNCED.search(self.lead)
        if self.is_announced or _ANNOUNCED_AFTER.match(self.rest):
            return STATED
        if follows and (not is_ordinary or WRAPPED.search(self.lead)):
            return STATED
        is_requested = self.sentence.is_request and _REQUESTED.search(self.lead)
        return int(bool(is_requested or _WISHED.search(self.lead)))

    @property
    def is_in_place(self) -> bool:
        """Whether it stands where the metric is expected."""
        return self.sentence.is_request or self.sentence.topic == "evaluation"

    @property
    def _is_about_scoring(self) -> bool:
        return self.is_in_place or bool(_ABOUT_SCORING.search(self.text))

    def written(self, start: int | None = None, end: int | None = None) -> str:
        first = self.phrase_start if start is None else start
        return self.sentence.text[first : end or self.end].strip(' `".')


def mentions_in(sentence: Sentence) -> list[Mention]:
    """The metrics that the sentence names, but for those that it denies or names in passing."""
    kept: list[Mention] = []
    denied_until = None
    for each in _mentions(sentence):
        clause = re.split(r"[,;]|\b(?:but|now)\b", each.lead)[-1]
        is_listed = denied_until and _ALSO.fullmatch(each.lead[denied_until:])
        is_in_passing = _IN_PASSING.search(" ".join([clause, *each.modifiers]))
        is_requested = sentence.is_request and each.emphasis  # "who bought last year by F1"
        if is_listed or _DENIED.search(clause) or _DENIED_AFTER.match(each.rest):
            denied_until = each.end
        elif is_requested or not is_in_passing:
            kept.append(each)
    return kept


def _mentions(sentence: Sentence) -> list[Mention]:
    """The names of metrics in the sentence. Of two that overlap, the longer is kept."""
    text = sentence.text.translate(SPACES)
    found = [
        Mention(sentence, *m.span(), each) for each in WORDINGS for m in each.pattern.finditer(text)
    ]
    kept: list[Mention] = []
    for each in sorted(found, key=lambda each: each.start - each.end):
        if all(each.end <= other.start or other.end <= each.start for other in kept):
            kept.append(each)
    if _ANNOUNCED.search(text) and sentence.topic != "data":
        kept += _unknown_names(sentence, text, kept)
    return sorted(kept, key=lambda each: each.start)


def _unknown_names(sentence: Sentence, text: str, known: Sequence[Mention]) -> list[Mention]:
    """Such phrases as "the mean angular error", where they are announced as the metric."""
    found = (Mention(sentence, *match.span(), None) for match in UNKNOWN.finditer(text))
    return [
        each
        for each in found
        if each.is_announced
        and all(each.end <= e.phrase_start or e.end <= each.phrase_start for e in known)
        and not HARMLESS.issuperset([*each.modifiers, each.name])
    ][-1:]
