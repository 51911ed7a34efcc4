"""Find the metric that a text asks for, among all those that it mentions.

A mention in the evaluation section goes before any other, and one that is announced ("scored on")
before one that is not. The words around the winner then show whether it is our metric or a variant.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from pipelore.descriptions.metric_names import (
    CHANGING,
    HARMLESS,
    MEAN_F1,
    UNKNOWN,
    WORDINGS,
    Wording,
)
from pipelore.descriptions.sentences import Sentence
from pipelore.descriptions.words import FUNCTION_WORDS

_compiled = partial(re.compile, flags=re.IGNORECASE)
_SPACES = str.maketrans('-_`"', "    ")
_MOST_MODIFIERS = 6
_MOST_WORDS_OF_A_LABEL = 8
_SENTENCES_OF_A_DEFINITION = 3

_ARTICLE = r"\s*(?:(?:the|an?|their|your|its|our)\s+)?"
_ANNOUNCES = (
    r"\b(?:evaluat(?:ed?|ion|es)|scored?|scoring|judged?|ranked|assess(?:ed)?|measured?|graded?)\s+"
    r"(?:[\w']+\s+){0,4}?(?:on|upon|by|using|uses|with|according to|via|through|in terms of|as)\b:?"
    r"|\b(?:metrics?|criterion|scoring|evaluation|(?:your|final|the) score|loss function)"
    r"(?:(?:\s+[\w']+){0,8}?\s+(?:is|are|be)\b:?|\s*[:=|])|\bmetric\b"
)
_ANNOUNCED = _compiled(_ANNOUNCES)
_JUST_ANNOUNCED = _compiled(rf"(?:{_ANNOUNCES})(?:{_ARTICLE}(?:mean|average) of\b)?{_ARTICLE}$")
_ANNOUNCED_AFTER = _compiled(
    r"^[^,;]{0,40}?\b(?:(?:is|as|be) (?:the|our|my|an?) (?:\w+ ){0,2}(?:metric|measure|criterion)"
    r"|to (?:score|evaluate|measure|judge|rank)\b|(?:is what )?(?:matters|counts)\b)"
)
_WISHED = _compiled(rf"\b(?:(?:optimi|maximi|minimi)[sz]\w+(?: for)?|care about){_ARTICLE}$")
_REQUESTED = _compiled(rf"\b(?:by|use|using|on|for|with){_ARTICLE}$")
_ABOUT_SCORING = _compiled(
    r"\b(?:submissions?|models?|predictions?|entries|competition|challenge|performance|solutions?"
    r"|results?|success|metric|you|your|we)\b|^\W*(?:evaluat|scor|judg)"
)
_IDLE_WORDS = _compiled(
    r"\btop\s*1\b|\bper (?=class|column|label|target)|\b(?:image|text) (?=class)"
)
_VERBS = _compiled(r"(?:optimi|maximi|minimi)[sz]\w+|us(?:e|es|ing)|want|need|get|report|called")
_DENIED = _compiled(
    r"(?:\b(?:not|no|never|nor|neither|than|instead of|unlike|ignor\w+|without|avoid|forget"
    r"|regardless of|(?:changed|switched|moved) from|replac\w+|opposed to)|n't)"
    r"(?:\s+(?:be|been|longer|just|only|simply|really|to|on|by|for|about|in|with|using|use|used"
    r"|based|evaluated?|scored?|judged?|ranked|measured?|optimi[sz]\w+|care|want|need|interested"
    rf"|it|them|submissions|models))*{_ARTICLE}$"
)
_DENIED_AFTER = _compiled(
    r"^(?:\s*\([^()]*\))?\s*(?:score\s+|alone\s+)?(?:(?:is|are|was|would|will|does|can|should)"
    r"(?: be)?\s*(?:not|n't|no longer|misleading|useless|meaningless|irrelevant|unsuitable"
    r"|a poor|a bad)|won't)"
)
_IN_PASSING = _compiled(
    r"\b(?:last year|previous(?:ly)?|originally|earlier|formerly|baseline|benchmark|secondary"
    r"|ties?|also (?:be )?(?:report|show|display)\w*|for (?:reference|information)|achieved"
    r"|reached)\b"
)
_WRAPPED = _compiled(
    r"\b(?:(?:modified|custom\w*|weighted|adjusted|harmonic|geometric|special)\s+\w+|log|logarithm"
    r"|ratio|product|combination|blend|mix|variant|variation|modification|extension|minimum|worst)"
    r"\s+of\s+(?:[\w']+\s+){0,3}$|\bcombin(?:es|ing)\s+(?:\w+\s+){0,3}$"
)
_CUT_OFF = _compiled(
    r"\s*(?:score\s*)?(?:\(\w+\)\s*)?(?:@\s*\w+|(?:at|in the|of the|among the|above|within)\s+"
    r"(?:k\b|top\s+\w+|(?:an? |the )?(?:different|fixed|given|several|multiple|top)\b[^,.;(]*"
    r"|(?:an? )?[\d.]+(?![\d.]|\s*(?:ms|s|sec\w*|min\w*|h|hours?|hrs?)\b)[^,.;(]*))"
)
_AVERAGING = _compiled(
    r"^\s*(?:score\s*)?(?:[(,]\s*|with\s+|using\s+)?(macro|micro|weighted|samples)\b"
    r"|\b(macro|micro)\s+averag|\baverage\s*=\s*'?\s*(macro|micro|weighted|samples)"
)
_WEIGHTS = _compiled(
    r"(?<!not )(?<!equally )\bweighted (?:by|as|with|using|according|average|mean|sum|more)\b"
    r"|\b(?:sample|class|row|observation) weights\b|\bgiven (?:a |double |more )weight\b"
)
_IN_GROUPS = _compiled(
    r"(?:\b(?:computed|calculated|measured|taken)\b[^.]{0,30}|^\s*)\b(?:per|(?:for|within"
    r"|on) (?:each|every))"
    r"\s+(?:(?:predicted|test)\s+)?(?:user|customer|group|query|set|session|day|date|era"
    r"|week|month|patient|store|series"
    r"|row|sample|image|video|document|question)\b"
)
_OF_ITS_OWN = _compiled(
    r"\b(?:(?:custom|bespoke|novel|composite|combined|newly \w+) (?:\w+ )?(?:metric|score)"
    r"|(?:metric|score) (?:that |which )?(?:combines|is a (?:weighted )?combination)"
    r"|sub-?metrics)\b"
)
_LOGARITHMS = _compiled(
    r"\b(?:between|of|on|in|after|taking|over)\s+(?:the\s+|a\s+)?(?:natural\s+)?"
    r"log(?:arithm(?:ic)?|1p|ged)?s?\b(?![- ]?loss)"
)
_PER_CLASS = _compiled(r"\b(?:each|per|over|across)(?: the| all)? (?:class|label|column|categor)")
_QUANTILE = _compiled(
    r"\b(?P<percent>\d{1,2}(?:\.\d+)?)\s*(?:st|nd|rd|th|%)\s*(?:percentile|quantile)"
    r"|(?P<share>0?\.\d+)\s*(?:th\s*)?quantile|\bp(?P<short>\d\d)\b"
    r"|(?:\b(?:quantile|alpha|tau|q|level)|τ|(?:pinball|loss)\)?)\s*(?:of|at|is|=|:|\()?\s*"
    r"(?:(?P<named>0?\.\d+)|(?P<named_percent>\d\d?)\s*%)"
)
_PREDICTS = _compiled(r"\b(?:predict|forecast|estimate)\w*\s+(?:the|an?)?\s*$")
_MEANS_OVER_ROWS = ("accuracy", "log_loss", "brier", "mae", "mape", "rmse", "rmsle", "pinball")


@dataclass(frozen=True)
class AskedMetric:
    wording: str  # as the text has it
    sentence: Sentence
    name: str | None = None  # ours, unless we lack it
    note: str = ""
    is_macro: bool = False  # whether it is a mean over the classes or the targets
    quantile: float | None = None


@dataclass(frozen=True)
class _Mention:
    sentence: Sentence
    start: int
    end: int
    wording: Wording | None  # None for words that only look like a metric's name

    @cached_property
    def text(self) -> str:
        return self.sentence.text.translate(_SPACES)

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
        """2 if the sentence says that it is the metric, 1 if it asks for it, and otherwise 0."""
        is_ordinary = self.wording is None or self.wording.is_ordinary
        follows = self._is_about_scoring and _ANNOUNCED.search(self.lead)
        if self.is_announced or _ANNOUNCED_AFTER.match(self.rest):
            return 2
        if follows and (not is_ordinary or _WRAPPED.search(self.lead)):
            return 2
        is_requested = self.sentence.is_request and _REQUESTED.search(self.lead)
        return int(bool(is_requested or _WISHED.search(self.lead)))

    @property
    def _is_about_scoring(self) -> bool:
        sentence = self.sentence
        is_in_place = sentence.is_request or sentence.topic == "evaluation"
        return is_in_place or bool(_ABOUT_SCORING.search(self.text))

    def written(self, start: int | None = None, end: int | None = None) -> str:
        first = self.phrase_start if start is None else start
        return self.sentence.text[first : end or self.end].strip(' `".')


def asked_metric(sentences: Sequence[Sentence], columns: Collection[str]) -> AskedMetric | None:
    """The metric that the text asks for, whether or not we have it, or None if it names none."""
    names = {name.translate(_SPACES).casefold() for name in columns}
    found = [
        (place, mention, mentions)
        for place, sentence in enumerate(sentences)
        if sentence.topic != "rules" or _ANNOUNCED.search(sentence.text)
        for mentions in [_affirmed(_mentions(sentence))]
        for mention in mentions
        if _may_be_the_metric(mention, names)
    ]
    if any(each.topic == "evaluation" for each in sentences):
        found = [e for e in found if e[1].emphasis == 2 or e[1].sentence.topic == "evaluation"]
    if not found:
        return _predicted_quantile(sentences)
    place, best, beside = max(
        found,
        key=lambda e: (
            e[1].sentence.topic == "evaluation",
            e[1].sentence.topic != "rules",
            e[1].emphasis,
        ),
    )
    is_in_place = best.sentence.is_request or best.sentence.topic == "evaluation"
    if not (best.emphasis or is_in_place) and len({e[1].metric for e in found}) > 1:
        return None
    for sentence in sentences[:place] if best.emphasis < 2 else ():
        # What is mentioned after such words is only a part of the metric.
        if sentence.topic == "evaluation" and (own := _OF_ITS_OWN.search(sentence.text)):
            return AskedMetric(own[0], sentence)
    following = sentences[place + 1 : place + 1 + _SENTENCES_OF_A_DEFINITION]
    definition = [each.text for each in following if each.topic == best.sentence.topic]
    return _as_asked(best, beside, " ".join([best.sentence.text[best.end :], *definition]))


def _mentions(sentence: Sentence) -> list[_Mention]:
    """The names of metrics in the sentence. Of two that overlap, the longer is kept."""
    text = sentence.text.translate(_SPACES)
    found = [
        _Mention(sentence, *m.span(), each)
        for each in WORDINGS
        for m in each.pattern.finditer(text)
    ]
    kept: list[_Mention] = []
    for each in sorted(found, key=lambda each: each.start - each.end):
        if all(each.end <= other.start or other.end <= each.start for other in kept):
            kept.append(each)
    if _ANNOUNCED.search(text) and sentence.topic != "data":
        kept += _unknown_names(sentence, text, kept)
    return sorted(kept, key=lambda each: each.start)


def _unknown_names(sentence: Sentence, text: str, known: Sequence[_Mention]) -> list[_Mention]:
    """Such phrases as "the mean angular error", where they are announced as the metric."""
    found = (_Mention(sentence, *match.span(), None) for match in UNKNOWN.finditer(text))
    return [
        each
        for each in found
        if each.is_announced
        and all(each.end <= e.phrase_start or e.end <= each.phrase_start for e in known)
        and not HARMLESS.issuperset([*each.modifiers, text[each.start : each.end].lower()])
    ][-1:]


def _affirmed(mentions: Sequence[_Mention]) -> list[_Mention]:
    """Those that are neither denied nor said in passing."""
    kept: list[_Mention] = []
    denied_until = None
    for each in mentions:
        clause = re.split(r"[,;]|\b(?:but|now)\b", each.lead)[-1]
        is_listed = denied_until and re.fullmatch(
            r"\s*(?:or|and|/|\()\s*", each.lead[denied_until:]
        )
        if is_listed or _DENIED.search(clause) or _DENIED_AFTER.match(each.rest):
            denied_until = each.end
        elif (each.sentence.is_request and each.emphasis) or not _IN_PASSING.search(
            clause + each.text[each.phrase_start : each.start]
        ):  # "who bought last year, by F1"
            kept.append(each)
    return kept


def _may_be_the_metric(mention: _Mention, columns: Collection[str]) -> bool:
    sentence, name = mention.sentence, mention.text[mention.start : mention.end].casefold()
    if mention.emphasis == 2 or mention.wording is None:
        return True
    if name in columns and not re.search(r"\bby\s*$", mention.lead):
        return False
    if mention.emphasis == 0 and re.search(r"\b(?:predict|from|I|we)\s*(?:the\s+)?$", mention.lead):
        return False
    if name == "accuracy" and {"good", "high", "great"} & set(mention.modifiers):
        return False  # praise for any model
    if mention.emphasis or sentence.is_request:
        return True
    if sentence.topic != "evaluation":
        return not mention.wording.is_ordinary and sentence.topic != "data"
    is_label = len(sentence.text.split()) <= _MOST_WORDS_OF_A_LABEL and "=" not in sentence.text
    return is_label or not mention.wording.is_ordinary or name.startswith(("f1", "r2"))


def _as_asked(mention: _Mention, beside: Sequence[_Mention], definition: str) -> AskedMetric:
    """Our metric for the mention, unless the words around it make it another."""
    lacking = partial(AskedMetric, sentence=mention.sentence)
    if variant := next(_variants(mention, beside, definition.translate(_SPACES)), None):
        return lacking(variant)
    assert mention.wording is not None
    name, written = mention.metric, mention.written()
    asked = AskedMetric(written, mention.sentence, name, mention.wording.note)
    if name in ("rmse", "mae", "mape", "r2", "pearson") and _LOGARITHMS.search(
        mention.sentence.text[mention.end :]
    ):
        if name == "rmse":
            return replace(asked, name="rmsle", note="RMSE between logarithms is RMSLE.")
        return lacking(f"{written} between logarithms")
    if name == "pinball":
        quantiles = _quantiles(mention.sentence.text) or _quantiles(definition)
        if len(quantiles) > 1 or re.search(r"\bquantiles\b", mention.text):
            return lacking(f"{written} at several quantiles")
        return replace(asked, quantile=next(iter(quantiles), None))
    return _averaged(asked, mention, definition.translate(_SPACES))


def _variants(mention: _Mention, beside: Sequence[_Mention], definition: str) -> Iterator[str]:
    """The text's words for the metric, each time that they show it to be none of ours."""
    name, written = mention.metric, mention.written()
    if name != "pinball" and (cut_off := _CUT_OFF.match(mention.rest)):
        yield mention.written(end=mention.end + cut_off.end())
    if wrapped := _WRAPPED.search(mention.lead):
        yield mention.written(start=wrapped.start())
    if name is None:
        yield written
    own = {e.text[i].lower() for e in beside if e.metric == name for i in [slice(e.start, e.end)]}
    unknown = [word for word in mention.modifiers if word not in HARMLESS and word not in own]
    if name == "pinball":
        unknown = [word for word in unknown if not re.search(r"\d|quantile|percentile", word)]
    if (unknown and mention.is_announced) or any(map(CHANGING.fullmatch, unknown)):
        yield written
    for other in beside:
        if other.start > mention.start and other.metric != name and other.wording:
            between = mention.text[mention.end : other.phrase_start]
            is_joined = re.fullmatch(r"\s*(?:score\s*)?(?:and|plus|\+|&)\s*(?:the\s+)?", between)
            if is_joined or {name, other.metric} == {"precision", "recall"}:
                yield mention.written(end=other.end)
    # The definitions of these two speak of weights.
    if name not in ("quadratic_kappa", "average_precision") and _WEIGHTS.search(definition):
        yield f"{written} with weights"
    if name not in _MEANS_OVER_ROWS and (groups := _IN_GROUPS.search(definition)):
        yield f"{written} {groups[0].strip()}"


def _averaged(asked: AskedMetric, mention: _Mention, definition: str) -> AskedMetric:
    """The metric under the averaging over classes that the text names, if it names one."""
    stated = _AVERAGING.search(definition)
    words = (
        {*mention.modifiers, *(each.lower() for each in stated.groups("") if each)}
        if stated
        else set(mention.modifiers)
    )
    lacking = AskedMetric(asked.wording, asked.sentence)
    if other := words & {"weighted", "samples"}:
        return replace(lacking, wording=f"{min(other)} {asked.wording}")
    is_mean = bool(words & {"mean", "average", "averaged"})
    is_macro = "macro" in words or (is_mean and bool(words & {"column", "columnwise", "class"}))
    is_macro |= is_mean and "micro" not in words and bool(_PER_CLASS.search(definition))
    if asked.name == "f1" and not is_macro and (is_mean or "micro" in words):
        return replace(asked, name="f1_micro", note="" if "micro" in words else MEAN_F1)
    if "micro" in words and asked.name in ("roc_auc", "average_precision", "precision", "recall"):
        return lacking
    return replace(asked, is_macro=is_macro)


def _predicted_quantile(sentences: Sequence[Sentence]) -> AskedMetric | None:
    """The pinball loss, for such a request as "predict the 90th percentile of the delay"."""
    for sentence in sentences:
        found = _QUANTILE.search(sentence.text) if sentence.is_request else None
        if found and _PREDICTS.search(sentence.text[: found.start()]):
            quantiles = _quantiles(sentence.text)
            if len(quantiles) == 1:
                note = "A quantile is judged by the pinball loss."
                return AskedMetric(found[0], sentence, "pinball", note, quantile=quantiles.pop())
    return None


def _quantiles(text: str) -> set[float]:
    shares = (
        float(number) / (1 if kind in ("share", "named") else 100)
        for match in _QUANTILE.finditer(text)
        for kind, number in match.groupdict().items()
        if number
    )
    return {round(share, 6) for share in shares if 0 < share < 1}
