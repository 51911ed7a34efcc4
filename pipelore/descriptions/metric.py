"""Choose the metric that a text asks for, among all those that it mentions.

A mention in the evaluation section goes before any other, and one that is announced ("scored on")
before one that is not. Among equals, the first counts.
"""

import re
from collections.abc import Collection, Sequence

from pipelore.descriptions.mentions import SPACES, STATED, Mention, mentions_in
from pipelore.descriptions.sentences import Sentence
from pipelore.descriptions.variants import QUANTILE, AskedMetric, as_asked, quantiles_in
from pipelore.descriptions.words import compiled

_MOST_WORDS_OF_A_LABEL = 8
_SENTENCES_OF_A_DEFINITION = 3
_OF_ITS_OWN = compiled(
    r"\b(?:(?:custom|bespoke|novel|composite|combined|newly \w+) (?:\w+ )?(?:metric|score)"
    r"|(?:metric|score) (?:that |which )?(?:combines|is a (?:weighted )?combination)"
    r"|sub-?metrics)\b"
)
_PREDICTS = compiled(r"\b(?:predict|forecast|estimate)\w*\s+(?:the|an?)?\s*$")


def asked_metric(sentences: Sequence[Sentence], columns: Collection[str]) -> AskedMetric | None:
    """The metric that the text asks for, whether or not we have it, or None if it names none."""
    names = {name.translate(SPACES).casefold() for name in columns}
    found = [
        each for one in sentences for each in mentions_in(one) if _may_be_the_metric(each, names)
    ]
    if any(each.topic == "evaluation" for each in sentences):
        found = [e for e in found if e.emphasis == STATED or e.sentence.topic == "evaluation"]
    if not found:
        return _predicted_quantile(sentences)
    best = max(found, key=_precedence)
    if not (best.emphasis or best.is_in_place) and len({each.metric for each in found}) > 1:
        return None
    place = sentences.index(best.sentence)
    for sentence in sentences[:place] if best.emphasis != STATED else ():
        # What is mentioned after such words is only a part of the metric.
        if sentence.topic == "evaluation" and (own := _OF_ITS_OWN.search(sentence.text)):
            return AskedMetric(own[0], sentence)
    following = sentences[place + 1 : place + 1 + _SENTENCES_OF_A_DEFINITION]
    definition = [each.text for each in following if each.topic == best.sentence.topic]
    return as_asked(best, " ".join([best.rest, *definition]).translate(SPACES))


def _precedence(mention: Mention) -> tuple[bool, bool, int]:
    topic = mention.sentence.topic
    return topic == "evaluation", topic != "rules", mention.emphasis


def _may_be_the_metric(mention: Mention, columns: Collection[str]) -> bool:
    sentence, name = mention.sentence, mention.name
    if mention.emphasis == STATED or mention.wording is None:
        return True
    if sentence.topic == "rules":
        return False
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


def _predicted_quantile(sentences: Sequence[Sentence]) -> AskedMetric | None:
    """The pinball loss, for such a request as "predict the 90th percentile of the delay"."""
    for sentence in sentences:
        found = QUANTILE.search(sentence.text) if sentence.is_request else None
        if found and _PREDICTS.search(sentence.text[: found.start()]):
            quantiles = quantiles_in(sentence.text)
            if len(quantiles) == 1:
                note = "A quantile is judged by the pinball loss."
                return AskedMetric(found[0], sentence, "pinball", note, quantile=quantiles.pop())
    return None
