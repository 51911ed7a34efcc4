"""Find a text's limits on the time to train and to predict, and a wish for explainability.

Most times in a description are about something else: the data, a deadline or a platform's limit.
So a time counts only where its own clause makes it a limit on training or on predicting.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

from pipelore.descriptions.sentences import Sentence

_compiled = partial(re.compile, flags=re.IGNORECASE)
_NUMBERS = {
    **{"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6},
    **{"seven": 7, "eight": 8, "nine": 9, "ten": 10, "twelve": 12, "fifteen": 15, "twenty": 20},
    **{"thirty": 30, "forty": 40, "forty-five": 45, "fifty": 50, "sixty": 60, "ninety": 90},
    **{"half a": 0.5, "half an": 0.5, "a quarter of an": 0.25, "a couple of": 2},
}
_SECONDS = {
    r"microseconds?|[µμ]s": 1e-6,
    r"milliseconds?|msecs?|ms": 1e-3,
    r"seconds?|secs?|s": 1,
    r"minutes?|mins?": 60,
    r"hours?|hrs?|h": 3600,
}
_AMOUNT = (
    rf"(?<![\w.,])(\d{{1,3}}(?:,\d{{3}})+|\d{{0,6}}[.,]?\d{{1,6}}|(?:{'|'.join(sorted(_NUMBERS, key=len)[::-1])})(?=[ -]))"
    rf"[ -]?({'|'.join(_SECONDS)})\b"
)
_PART = _compiled(_AMOUNT)
_DURATION = _compiled(rf"{_AMOUNT}(?:(?: and)? {_AMOUNT})?(?P<half> and a half)?")
_LIMIT = _compiled(
    r"(?:\b(?:within|in|under|below|at most|up to|(?:less|faster) than|max(?:imum|\.)?(?: of)?"
    r"|(?:no|not|n't|never)\b[\w ]{0,20}\b(?:(?:more|longer) than|exceed|over))|<=?|≤)"
    r"\s*(?:about |around |roughly |just |only )?$"
)
_ELSEWHERE = _compiled(
    r"\b(?:kernels?|notebooks?|deadlines?|prizes?|submissions?|leaderboard|UTC|[CG]PU\b.*run-?time)\b"
)
_PER_ROW = _compiled(
    r"^\s*(?:or less\s+)?(?:(?:per|an?|each|for (?:each|an?|one|every)|to (?:predict|score) (?:an?|one|each))\s+|/\s*)"
    r"(?:single\s+)?(?:row|prediction|request|record|sample|example|call|query|item|instance)\b"
)
_PREDICTING = _compiled(
    r"\b(?:latency|inference|(?:prediction|response|scoring) time"
    r"|(?:predictions?|(?:each|a|one|per) (?:single )?(?:row|request)) (?:must|should|has to|needs?|may|in|within|under)"
    r"|(?:must|should|to) (?:respond|answer)|(?:predict|score)s? (?:a|one|each) (?:single )?row)\b"
)
_TRAINING = _compiled(
    r"\b(?:(?:time )?budget(?: of| is)?|time limit(?: of| is)?|(?:training|search|run) ?time(?: of| is)?"
    r"|(?:train|fit|search|run|tune)(?: it| (?:the|a) model)?(?: for)?|training(?: for)?|spend(?:ing)?"
    r"|finish(?:ed|ing)?|done|stop(?: after)?|(?:you|I|we)(?: only)? (?:have|get|can wait)|give it)"
    r"(?:\s+(?:must|should|may|can|has to|be|is|to|take|takes|last|complete|limited|of|it))*\s*[:=]?\s*$"
)
_TRAINING_AFTER = _compiled(
    r"^\s*(?:(?:time |training )?(?:budget|limit)|(?:of|for) (?:training|search|compute)|to (?:train|fit|search))\b"
)
_OF_THE_DATA = _compiled(
    r"^\s*(?:of|after|before|from|ahead|later|ago|prior|long|intervals?|windows?)\b"
)
_PREDICTS = _compiled(r"\b(?:predict|forecast|estimate|classify|detect|identify|find|flag)")
_EVENT = _compiled(r"\b(?:which|whether|if|who|that|when|will|how)\b")
_AFTER_THE_TASK = _compiled(r"\s(?:by|using|from|optimi[sz]ing|maximi[sz]ing|minimi[sz]ing)\s")
_EXPLAINABLE = _compiled(
    r"\b(?:(?:explain|interpret)ab(?:le|ility)|(?:white|glass)[ -]box|transparent model"
    r"|(?:easy|simple|able|have|need) to (?:explain|interpret)|(?:I|we) can (?:explain|interpret)"
    r"|(?:no|not an?|not be an?|avoid) black[ -]box)"
)
_REQUIRED = _compiled(r"\b(?:must|ha(?:s|ve) to|needs?|requires?|required|should|shall|want)\b")
_NOT_NEEDED = _compiled(
    r"(?:\b(?:not|no|never|without|regardless of)|n't)(?:\s+(?:need|needs|have|has|to|be|for|an?"
    r"|it|the|model|care|about|require|want|necessarily|very|of))*\s*$"
)
_NOT_NEEDED_AFTER = _compiled(
    r"^(?: models?)?\s*(?::\s*no\b|(?:is|does|are)?\s*(?:not|n't|optional|unimportant|irrelevant))"
)
_LONGEST_UNMARKED_BUDGET = 3600


class TimeLimit(NamedTuple):
    kind: Literal["budget", "latency", "unclear"]
    seconds: float
    wording: str
    sentence: Sentence


def time_limits(sentences: Sequence[Sentence]) -> Iterator[TimeLimit]:
    """The times that limit training or predicting, and those of a request that may."""
    for sentence in filter(_may_hold_a_wish, sentences):
        text, start = sentence.text, 0
        found = []
        for duration in _DURATION.finditer(text):
            clause = re.split(r"[,;(]|\b(?:and|but)\b", text[start : duration.start()])[-1]
            seconds, start = _seconds(duration), duration.end()
            kind = _kind(clause, text[duration.end() :], seconds, sentence.is_request)
            if kind and seconds > 0:
                found.append(TimeLimit(kind, seconds, duration[0], sentence))
        yield from found


def explainability(sentences: Sequence[Sentence]) -> Sentence | None:
    """The sentence that asks for a model that can be explained, if one does."""
    for sentence in filter(_may_hold_a_wish, sentences):
        text = sentence.text
        is_demand = _REQUIRED.search(text) and re.search(r"\bmodels?\b", text, re.IGNORECASE)
        for found in _EXPLAINABLE.finditer(text) if sentence.is_request or is_demand else ():
            if not (
                _NOT_NEEDED.search(text[: found.start()])
                or _NOT_NEEDED_AFTER.match(text[found.end() :])
            ):
                return sentence
    return None


def _may_hold_a_wish(sentence: Sentence) -> bool:
    if sentence.is_request:
        return not re.search(r"\b(?:kernel|notebook)s?\b.*run-?time", sentence.text, re.IGNORECASE)
    return sentence.topic not in ("rules", "data") and not _ELSEWHERE.search(sentence.text)


def _kind(
    clause: str, rest: str, seconds: float, is_request: bool
) -> Literal["budget", "latency", "unclear"] | None:
    """What a time limits, by the words of its clause before it and by those after it."""
    limit = _LIMIT.search(clause)
    subject = clause[: limit.start()] if limit else clause
    is_in_the_task = _PREDICTS.search(subject) and not _AFTER_THE_TASK.search(subject)
    is_an_event = _PREDICTS.search(subject) and _EVENT.search(subject) and is_in_the_task
    if _PER_ROW.match(rest) and (limit or is_request):
        return "latency"
    if _TRAINING_AFTER.match(rest):
        return "budget"
    if _OF_THE_DATA.match(rest):
        return None
    if not is_an_event:
        is_stated = limit or re.search(r"(?:[:=]|\b(?:of|is))\s*$", clause) or is_request
        if is_stated and (_PREDICTING.search(clause) or re.match(r"\s*latency", rest)):
            return "latency" if is_request or limit or len(clause.split()) < 4 else None
        is_about_training = is_request or re.search(
            r"train|budget|search|\bfit", clause, re.IGNORECASE
        )
        if is_about_training and _TRAINING.search(subject):
            return "budget"
    is_bare = not clause.strip() and re.match(
        r"\s*(?:max\w*|at most|tops|or less)?\s*(?:[,.;)]|and\b|$)", rest
    )
    if not is_request or not (limit or is_bare):
        return None
    if is_an_event or (is_in_the_task and seconds > _LONGEST_UNMARKED_BUDGET):
        return "unclear"  # "which parcels arrive within 2 hours"
    if seconds < 1:
        return "latency"
    return (
        "budget"
        if _PREDICTS.search(subject)
        or len(subject.split()) <= 2
        or _AFTER_THE_TASK.search(f" {subject}")
        else "unclear"
    )


def _seconds(duration: re.Match[str]) -> float:
    total = 0.0
    for amount, unit in _PART.findall(duration[0]):
        size = next(
            size for name, size in _SECONDS.items() if re.fullmatch(name, unit, re.IGNORECASE)
        )
        digits = re.sub(r",(?=\d{3})", "", amount).replace(",", ".")
        total += size * (_NUMBERS.get(amount.casefold()) or float(digits))
    return total + (size / 2 if duration["half"] else 0)
