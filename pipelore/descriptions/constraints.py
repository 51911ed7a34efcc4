"""Find a text's limits on the time to train and to predict, and a wish for explainability.

Most times in a description are about something else: the data, a deadline or a platform's limit.
So a time counts only where its own clause makes it a limit on training or on predicting.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from pipelore.descriptions.sentences import Sentence
from pipelore.descriptions.words import compiled

Kind = Literal["budget", "latency", "unclear"]

_UNITS = "one two three four five six seven eight nine ten eleven twelve"
_TENS = "ten twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS: dict[str, float] = {
    **{word: number for number, word in enumerate(_UNITS.split(), start=1)},
    **{word: 10 * number for number, word in enumerate(_TENS.split(), start=1)},
    **dict.fromkeys(("a", "an"), 1),
    **dict.fromkeys(("half a", "half an", "a half"), 0.5),
    "a quarter of an": 0.25,
    "a couple of": 2,
    "fifteen": 15,
    "twenty-five": 25,
    "forty-five": 45,
}
_IN_WORDS = "|".join(sorted(_NUMBERS, key=len, reverse=True))
_SECONDS = {
    r"microseconds?|[µμ]s": 1e-6,
    r"milliseconds?|msecs?|ms": 1e-3,
    r"seconds?|secs?|s": 1,
    r"minutes?|mins?": 60,
    r"hours?|hrs?|h": 3600,
}
_AMOUNT = (
    rf"(?<![\w.])(\d{{1,3}}(?:,\d{{3}})+|\d{{1,6}}[.,]\d{{1,6}}|\.?\d{{1,6}}"
    rf"|(?:{_IN_WORDS})(?=[ -]))"
    rf"[ -]?({'|'.join(_SECONDS)})\b"
)
_PART = compiled(_AMOUNT)
_DURATION = compiled(rf"{_AMOUNT}(?:(?: and)? {_AMOUNT})?(?P<half> and a half)?")
_LIMIT = compiled(
    r"(?:\b(?:within|in|under|below|at most|up to|(?:less|faster) than|max(?:imum|\.)?(?: of)?"
    r"|(?:no|not|n't|never)\b[\w ]{0,20}\b(?:(?:more|longer) than|exceed|over))|<=?|≤)"
    r"\s*(?:about |around |roughly |just |only )?$"
)
_ELSEWHERE = compiled(
    r"\b(?:kernels?|notebooks?|deadlines?|prizes?|submissions?|leaderboard|UTC"
    r"|[CG]PU\b.*run-?time)\b"
)
_PER_ROW = compiled(
    r"^\s*(?:or less\s+)?(?:(?:per|an?|each|for (?:each|an?|one|every)|to (?:predict"
    r"|score) (?:an?|one|each))\s+|/\s*)"
    r"(?:single\s+)?(?:row|prediction|request|record|sample|example|call|query|item|instance)\b"
)
_PREDICTING = compiled(
    r"\b(?:latency|inference|(?:prediction|response|scoring) time"
    r"|(?:predictions?|(?:each|a|one|per) (?:single )?(?:row|request)) (?:must|should"
    r"|has to|needs?|may|in|within|under)"
    r"|(?:must|should|to) (?:respond|answer)|(?:predict|score)s? (?:a|one|each) (?:single )?row)\b"
)
_TRAINING = compiled(
    r"\b(?:(?:time )?budget(?: of| is)?|time limit(?: of| is)?|(?:training|search"
    r"|run) ?time(?: of| is)?"
    r"|(?:train|fit|search|run|tune)(?: it| (?:the|a) model)?(?: for)?|training(?: for)?"
    r"|spend(?:ing)?"
    r"|finish(?:ed|ing)?|done|stop(?: after)?|(?:you|I|we)(?: only)? (?:have|get|can wait)|give it)"
    r"(?:\s+(?:must|should|may|can|has to|be|is|to|take|takes|last|complete|limited|of"
    r"|it))*\s*[:=]?\s*$"
)
_TRAINING_AFTER = compiled(
    r"^\s*(?:(?:time |training )?(?:budget|limit)|(?:of|for) (?:training|search|compute)"
    r"|to (?:train|fit|search))\b"
)
_OF_THE_DATA = compiled(
    r"^\s*(?:of|after|before|from|ahead|later|ago|prior|long|intervals?|windows?)\b"
)
_PREDICTS = compiled(r"\b(?:predict|forecast|estimate|classify|detect|identify|find|flag)")
_EVENT = compiled(r"\b(?:which|whether|if|who|that|when|will|how)\b")
_AFTER_THE_TASK = compiled(r"\b(?:by|using|from|(?:optimi|maximi|minimi)[sz]\w+)\s")
_PREDICTS_LATENCY = compiled(r"\bpredict (?:\w+ ){0,2}(?:latency|response time)")
_FILLER = compiled(
    r"(?:\s*(?:all|do|keep|stay|it|this|so|please|ideally|preferably|ready|with|have|a model))*\s*"
)
_END_OF_CLAUSE = compiled(r"\s*(?:max\w*|at most|tops|or less)?\s*(?:[,.;)]|and\b|$)")
_EXPLAINABLE = compiled(
    r"\b(?:(?:explain|interpret)ab(?:le|ility)|(?:white|glass)[ -]box|transparent model"
    r"|(?:easy|simple|able|have|need) to (?:explain|interpret)|(?:I|we) can (?:explain|interpret)"
    r"|(?:no|not an?|not be an?|avoid) black[ -]box)"
)
_REQUIRED = compiled(r"\b(?:must|ha(?:s|ve) to|needs?|requires?|required|should|shall|want)\b")
_NOT_NEEDED = compiled(
    r"(?:\b(?:not|no|never|without|regardless of)|n't)(?:\s+(?:need|needs|have|has|to|be|for|an?"
    r"|it|the|model|care|about|require|want|necessarily|very|of))*\s*$"
)
_NOT_NEEDED_AFTER = compiled(
    r"^(?: models?)?\s*(?::\s*no\b|(?:is|does|are)?\s*(?:not|n't|optional|unimportant|irrelevant))"
)
_AND_A_LATENCY = compiled(r" and (?:[a-z]+ ){1,3}[\d.]+ ?(?:ms|millisecond)")
_LONGEST_UNMARKED_BUDGET = 3600


class TimeLimit(NamedTuple):
    kind: Kind
    seconds: float
    wording: str
    sentence: Sentence


def time_limits(sentences: Sequence[Sentence]) -> Iterator[TimeLimit]:
    """The times that limit training or predicting, and those of a request that may."""
    for sentence in filter(_may_hold_a_wish, sentences):
        text, start = sentence.text, 0
        for duration in _DURATION.finditer(text):
            clause = re.split(r"[,;(]|\b(?:and|but)\b", text[start : duration.start()])[-1]
            seconds, start, rest = _seconds(duration), duration.end(), text[duration.end() :]
            kind = _stated_kind(clause, rest, sentence.is_request)
            if not kind and sentence.is_request:
                kind = _implied_kind(clause, rest, seconds)
            if kind == "unclear" and _AND_A_LATENCY.match(rest):
                kind = "budget"
            if kind and seconds > 0:
                yield TimeLimit(kind, seconds, duration[0], sentence)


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


def _stated_kind(clause: str, rest: str, is_request: bool) -> Kind | None:
    """What a time limits, if the words of its clause before it, or those after it, say so."""
    subject = _LIMIT.sub("", clause)
    is_limit = is_request or subject != clause
    if _PER_ROW.match(rest) and is_limit:
        return "latency"
    if _TRAINING_AFTER.match(rest):
        return "budget"
    if _OF_THE_DATA.match(rest) or _is_an_event(subject):
        return None
    is_setting = re.search(r"(?:[:=]|\b(?:of|is))\s*$", clause)
    is_about_predicting = _PREDICTING.search(clause) and not _PREDICTS_LATENCY.search(clause)
    if (is_limit or is_setting) and (is_about_predicting or re.match(r"\s*latency", rest)):
        return "latency"
    is_about_training = is_request or re.search(r"train|budget|search|\bfit", clause, re.IGNORECASE)
    return "budget" if is_about_training and _TRAINING.search(subject) else None


def _implied_kind(clause: str, rest: str, seconds: float) -> Kind | None:
    """What a time limits in a request that does not say, as in "by F1, within 2 minutes"."""
    subject = _LIMIT.sub("", clause)
    stands_alone = not clause.strip() and _END_OF_CLAUSE.match(rest)
    if _OF_THE_DATA.match(rest) or not (subject != clause or stands_alone):
        return None
    if _is_an_event(subject):
        return "unclear"
    if seconds < 1:
        return "latency"
    if _AFTER_THE_TASK.search(subject) or _FILLER.fullmatch(subject):
        return "budget"
    is_short = seconds <= _LONGEST_UNMARKED_BUDGET
    return "budget" if _PREDICTS.search(subject) and is_short else "unclear"


def _is_an_event(subject: str) -> bool:
    """Whether the time is part of the target, as in "which parcels arrive within 2 hours"."""
    return bool(
        _PREDICTS.search(subject) and _EVENT.search(subject) and not _AFTER_THE_TASK.search(subject)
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
