"""Tell our metrics from their variants, such as a weighted one, by the words around the name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from pipelore.descriptions.mentions import WRAPPED, Mention, mentions_in
from pipelore.descriptions.metric_names import (
    CHANGING,
    MEAN_F1,
    is_harmless,
)
from pipelore.descriptions.sentences import Sentence
from pipelore.descriptions.words import compiled

_CUT_OFF = compiled(
    r"\s*(?:score\s*)?(?:\(\w+\)\s*)?(?:@\s*\w+|(?:at|in the|of the|among the|above|within)\s+"
    r"(?:k\b|top\s+\w+|(?:an? |the )?(?:different|fixed|given|several|multiple|top)\b[^,.;(]*"
    r"|(?:an? )?[\d.]+(?![\d.]|\s*(?:ms|s|sec\w*|min\w*|h|hours?|hrs?)\b)[^,.;(]*))"
)
_AVERAGING = compiled(
    r"^\s*(?:score\s*)?(?:[(,]\s*|with\s+|using\s+)?(macro|micro|weighted|samples)\b"
    r"|\b(macro|micro)\s+averag|\baverage\s*=\s*'?\s*(macro|micro|weighted|samples)"
)
_WEIGHTS = compiled(
    r"(?<!not )(?<!equally )\bweighted (?:by|as|with|using|according|average|mean|sum|more)\b"
    r"|\b(?:sample|class|row|observation) weights\b|\bgiven (?:a |double |more )weight\b"
)
_IN_GROUPS = compiled(
    r"(?:\b(?:computed|calculated|measured|taken)\b[^.]{0,30}|^\s*)\b(?:per|(?:for|within"
    r"|on) (?:each|every))"
    r"\s+(?:(?:predicted|test)\s+)?(?:user|customer|group|query|set|session|day|date|era"
    r"|week|month|patient|store|series"
    r"|row|sample|image|video|document|question)\b"
)
_LOGARITHMS = compiled(
    r"\b(?:between|of|on|in|after|taking|over)\s+(?:the\s+|a\s+)?(?:natural\s+)?"
    r"log(?:arithm(?:ic)?|1p|ged)?s?\b(?![- ]?loss)"
)
_PER_CLASS = compiled(r"\b(?:each|per|over|across)(?: the| all)? (?:class|label|column|categor)")
QUANTILE = compiled(
    r"\b(?P<percent>\d{1,2}(?:\.\d+)?)\s*(?:st|nd|rd|th|%)\s*(?:percentile|quantile)"
    r"|(?P<share>0?\.\d+)\s*(?:th\s*)?quantile|\bp(?P<short>\d\d)\b"
    r"|(?:\b(?:quantile|alpha|tau|q|level)|τ|(?:pinball|loss)\)?)\s*(?:of|at|is|=|:|\()?\s*"
    r"(?:(?P<named>0?\.\d+)|(?P<named_percent>\d\d?)\s*%)"
)
_MEANS_OVER_ROWS = ("accuracy", "log_loss", "brier", "mae", "mape", "rmse", "rmsle", "pinball")


@dataclass(frozen=True)
class AskedMetric:
    wording: str  # as the text has it
    sentence: Sentence
    name: str | None = None  # ours, unless we lack it
    note: str = ""
    is_macro: bool = False  # whether it is a mean over the classes or the targets
    quantile: float | None = None


def as_asked(mention: Mention, definition: str) -> AskedMetric:
    """Our metric for the mention, unless the words around it make it another."""
    lacking = partial(AskedMetric, sentence=mention.sentence)
    if variant := next(_variants(mention, definition), None):
        return lacking(variant)
    assert mention.wording is not None
    name, written = mention.metric, mention.written()
    asked = AskedMetric(written, mention.sentence, name, mention.wording.note)
    as_written = mention.sentence.text[mention.end :]  # in which `log_price` is one word
    if name in ("rmse", "mae", "mape", "r2", "pearson") and _LOGARITHMS.search(as_written):
        if name == "rmse":
            return replace(asked, name="rmsle", note="RMSE between logarithms is RMSLE.")
        return lacking(f"{written} between logarithms")
    if name == "pinball":
        quantiles = quantiles_in(mention.sentence.text) or quantiles_in(definition)
        if len(quantiles) > 1 or re.search(r"\bquantiles\b", mention.text):
            return lacking(f"{written} at several quantiles")
        return replace(asked, quantile=next(iter(quantiles), None))
    return _averaged(asked, mention, definition)


def _variants(mention: Mention, definition: str) -> Iterator[str]:
    """The text's words for the metric, each time that they show it to be none of ours."""
    name, written = mention.metric, mention.written()
    if name != "pinball" and (cut_off := _CUT_OFF.match(mention.rest)):
        yield mention.written(end=mention.end + cut_off.end())
    if wrapped := WRAPPED.search(mention.lead):
        yield mention.written(start=wrapped.start())
    if name is None:
        yield written
    beside = mentions_in(mention.sentence)
    own = {each.name for each in beside if each.metric == name}  # as in "AUC ROC score"
    unknown = [word for word in mention.modifiers if not is_harmless(word) and word not in own]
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


def _averaged(asked: AskedMetric, mention: Mention, definition: str) -> AskedMetric:
    """The metric under the averaging over classes that the text names, if it names one."""
    stated = _AVERAGING.search(definition)
    words = {*mention.modifiers, *(map(str.lower, stated.groups("")) if stated else ())}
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


def quantiles_in(text: str) -> set[float]:
    shares = (
        float(number) / (1 if kind in ("share", "named") else 100)
        for match in QUANTILE.finditer(text)
        for kind, number in match.groupdict().items()
        if number
    )
    return {round(share, 6) for share in shares if 0 < share < 1}
