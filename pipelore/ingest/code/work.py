"""What was found in one file, as pipelines and features."""

from collections.abc import Iterator

from pipelore.errors import listed
from pipelore.features.feature import Feature
from pipelore.features.registry import name_of
from pipelore.features.results import FeatureResult
from pipelore.ingest.code import tasks
from pipelore.ingest.code.contents import CodeContents, FeatureInCode, PipelineInCode, Skipped
from pipelore.ingest.code.pipelines import Found, Translator
from pipelore.ingest.code.recipes import Match, is_a_recoding
from pipelore.ingest.code.state import Derived, Findings
from pipelore.ingest.code.subject import Subject, names_of

MOST_PIPELINES_IN_A_FILE = 500


class Work:
    def __init__(self, name: str, found: Findings, subject: Subject | None) -> None:
        self._name, self._found, self._skipped = name, found, dict(found.skipped)
        self._subject = subject or Subject(None, None, tasks.target_of(found))
        self.pipelines = self._pipelines()
        self.features = list(self._features())

    def contents(self, results: dict[Feature, FeatureResult]) -> CodeContents:
        splitter, target = tasks.splitter_of([self._found]), self._subject.target or "target"
        skipped = sorted(
            self._skipped, key=lambda each: (each[0].file, each[0].cell or 0, each[0].line)
        )
        return CodeContents(
            file=self._name,
            target=tasks.target_of(self._found),
            metric=tasks.metric_of([self._found]),
            splitter=splitter.name if splitter else None,
            group=splitter.group if splitter else None,
            time=splitter.time if splitter else None,
            pipelines=[
                PipelineInCode(
                    place=str(each.place),
                    description=each.description,
                    pipeline=each.pipeline.id if each.pipeline else None,
                    reason=each.reason,
                )
                for each in self.pipelines
            ],
            features=[
                FeatureInCode(
                    place=str(derived.place),
                    column=derived.name,
                    name=name_of(feature, target),
                    recipe=feature.recipe,
                    columns=list(feature.columns),
                    gain=results[feature].gain if feature in results else None,
                    helped=results[feature].kept if feature in results else None,
                )
                for derived, (feature, _) in self.features
            ],
            skipped=[Skipped(place=str(place), message=why) for place, why in skipped],
        )

    def _pipelines(self) -> list[Found]:
        translator, distinct = (
            Translator(self._subject, self._found, self._skipped),
            dict[object, Found](),
        )
        for count, found in enumerate(
            each for model in self._found.models for each in translator.pipelines(model)
        ):
            if len(distinct) == MOST_PIPELINES_IN_A_FILE or count == 4 * MOST_PIPELINES_IN_A_FILE:
                self._skipped[
                    found.place,
                    "The file has too many pipelines, so this and the later ones are left out.",
                ] = None
                break
            key = (found.pipeline.id, found.is_for_the_task) if found.pipeline else found
            distinct.setdefault(key, found)
        return list(distinct.values())

    def _features(self) -> Iterator[tuple[Derived, Match]]:
        subject, seen, named = self._subject, set[Feature](), set[str]()
        targets = {name for e in set(self._found.targets) for name in names_of(e, self._found)}
        for each in self._found.derived.values():
            if each.name in targets or subject.is_the_target(each.name):
                continue
            if match := subject.recipe_for(each.term):
                if match.feature not in seen:
                    seen.add(match.feature)
                    yield each, match
            elif each.name not in named and each.name not in each.term.reads:  # or it is cleaned
                self._skipped[each.place, self._why_not(each)] = None
            named.add(each.name)

    def _why_not(self, derived: Derived) -> str:
        subject, name = self._subject, derived.name
        if subject.reads_the_target(derived.term):
            return f"The column {name!r} is made from the target, so it would leak."
        if lacking := subject.lacks(derived.term.reads):
            return f"The column {name!r} reads {listed(lacking)}, which the task lacks."
        if is_a_recoding(derived.term):
            return f"The column {name!r} only recodes another, so it needs no recipe."
        return f"The column {name!r} matches no recipe."
