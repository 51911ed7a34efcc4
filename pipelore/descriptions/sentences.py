"""Split Markdown or plain text into sentences, each with the topic of its section."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import shorten, wrap
from typing import Literal

Topic = Literal["", "rules", "evaluation", "submission", "data", "task"]

_TOPICS: dict[Topic, str] = {
    "rules": r"timeline|deadline|prize|award|(code|kernels?|notebooks?) (requirements|only)|rules"
    r"|efficiency|citation|acknowledg|references|faq|sponsor|organi[sz]ers|related work|baseline",
    "evaluation": r"evaluat|metric|scoring|judging|grading|assessment|success criteri|^score",
    "submission": r"submi(ssion|t)",
    "data": r"\bdata ?(sets?)?\b|\bfiles?\b|columns|fields|variables|features",
    "task": r"description|overview|introduction|background|context",
}
_LONGEST_SENTENCE, _LONGEST_QUOTE = 600, 160
_MOST_WORDS_OF_A_HEADING = 5
_SHORTEST_WRAPPED_LINE = 50
_MOST_BRIEF_CHARACTERS = 600
_UNMARKED = 7  # the level of a heading that is only a short line
_MARKUP = (
    (r"!?\[([^\[\]]{0,300})\]\([^\s()]{0,500}(?:\([^\s()]{0,100}\)[^\s()]{0,100})?\)", r"\1"),
    (r"https?://\S+|\*{1,3}|\$|\\[()\[\]]|</?(?:b|i|em|strong|sup|sub|br)/?>|[\u200b\ufeff]", ""),
    (r"\\(?:text\w{0,2}|math\w{2,3}|operatorname) ?\{([^{}]{0,80})\}", r"\1"),
    (r"(?<=[_^])\{(\w)\}", r"\1"),
    (r"\\_", "_"),
    (r"[\u2018\u2019]", "'"),
    (r"[\u201c\u201d]", '"'),
    (r"[\u2010-\u2015]", "-"),
)
_ITEM = re.compile(r"(?:[-+•|>]|\d+[.)])\s|[\w `]{1,30}(?::| -) ")
_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\bmax\.)(?<=[.!?])\s+")
_LEADS_ON = re.compile(r"\b(?:is|are|be|by|on|using|the):$")


@dataclass(frozen=True)
class Sentence:
    text: str
    topic: Topic
    is_request: bool  # whether the whole text is a few sentences, such as a user would type

    @property
    def quoted(self) -> str:
        printable = "".join(filter(str.isprintable, self.text)).rstrip(".:")
        return repr(shorten(printable, _LONGEST_QUOTE, placeholder=" ..."))


def sentences_of(text: str) -> list[Sentence]:
    """The sentences in order. A heading, an item of a list and a line of code are one each."""
    paragraphs = list(_paragraphs(text))
    is_request = len(text) <= _MOST_BRIEF_CHARACTERS and not any(t for _, t in paragraphs)
    return [
        Sentence(part, topic, is_request)
        for paragraph, topic in paragraphs
        for whole in _END.split(paragraph)
        for part in ([whole] if len(whole) <= _LONGEST_SENTENCE else wrap(whole, _LONGEST_SENTENCE))
    ]


def _paragraphs(text: str) -> Iterator[tuple[str, Topic]]:
    """Each paragraph without its markup, with wrapped lines joined."""
    lines = text.splitlines()
    headings: list[tuple[int, Topic]] = [(0, "")]
    held: list[str] = []
    is_code = False
    for raw, following in zip(lines, [*lines[1:], ""], strict=False):
        if raw.lstrip().startswith(("```", "~~~")) and raw.count("```") < 2:
            is_code = not is_code
            continue
        line = _plain(raw)
        if not any(map(str.isalnum, line)):
            line = ""
        level = 0 if is_code or len(lines) == 1 else _heading_level(line, following)
        if held and not level and not is_code and _continues(held[-1], line):
            held += filter(None, [line])
            continue
        if held:
            yield " ".join(held), headings[-1][1]
        held = [line] if line and not level else []
        if level:
            headings = _under(headings, level, line.strip("# :"))
            yield line.strip("# "), headings[-1][1]
    if held:
        yield " ".join(held), headings[-1][1]


def _plain(line: str) -> str:
    line = re.sub(r"^\s*\* ", "- ", html.unescape(line))
    for markup, replacement in _MARKUP:
        line = re.sub(markup, replacement, line)
    return " ".join(line.split())


def _heading_level(line: str, following: str) -> int:
    """From 1 to 6 for Markdown's headings, 7 for a short line that names a topic, or else 0."""
    if marks := re.match(r"#{1,6}(?= |[A-Z])", line):
        return marks.end()
    words = line.lstrip("0123456789.) ").removesuffix(":")
    if not re.fullmatch(r"[A-Z][A-Za-z &/]{0,60}", words):
        return 0
    if re.fullmatch(r"={3,}|-{3,}", following.strip()):
        return 1 if "=" in following else 2
    is_short = len(words.split()) <= _MOST_WORDS_OF_A_HEADING
    is_sentence = re.search(r"\b(is|are|by|on|with|using|from|the)\b", words)
    return _UNMARKED if is_short and not is_sentence and _topic_of(words) else 0


def _under(headings: list[tuple[int, Topic]], level: int, title: str) -> list[tuple[int, Topic]]:
    """The headings that are open after this one. One with no topic has its parent's."""
    parents = [each for each in headings if each[0] < level]
    # A title is about the whole text, whatever its words.
    inherited = parents[-1][1] if parents[-1][0] > 1 else ""
    is_title = level == 1 and len(title.split()) > 2
    topic = "" if is_title else _topic_of(title)
    if inherited == "rules" and level != _UNMARKED:  # a prize may have an evaluation of its own
        topic = inherited
    return [*parents, (level, topic or inherited)]


def _topic_of(title: str) -> Topic:
    found = (topic for topic, words in _TOPICS.items() if re.search(words, title, re.IGNORECASE))
    return next(found, "")


def _continues(last: str, line: str) -> bool:
    if _LEADS_ON.search(last):
        return True
    if not line or _ITEM.match(line):
        return False
    return len(last) >= _SHORTEST_WRAPPED_LINE or (line[0].islower() and " " in last)
