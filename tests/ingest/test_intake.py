from pipelore.ingest.intake import ingest
from pipelore.ingest.source import (
    ExternalResult,
    ExternalTask,
    Measured,
    Source,
    SourcePart,
    external_protocol,
)
from pipelore.ingest.translate.estimators import translate
from pipelore.ingest.translate.from_text import outline_from_text
from pipelore.ingest.translate.metrics import scale_of


def scores_source(name, scores):
    def read():
        scale = scale_of("roc_auc", None)
        results = [
            ExternalResult(
                translate(outline_from_text(model)), "complete", {scale.metric: (score,)}
            )
            for model, score in scores.items()
        ]
        task = ExternalTask(key=f"scores/{name}", name=name, problem="binary")
        yield Measured(task, external_protocol("scores", scale), results)

    return Source(f"scores:{name}", [SourcePart(name, read)])


def test_a_new_source_needs_only_a_function_that_returns_a_source(store):
    source = scores_source("churn", {"SVC(C=2)": 0.8, "TabPFN": 0.9})
    first, again = ingest(source, store), ingest(source, store)
    assert (first.outcomes, first.runnable, again.outcomes, again.known) == (2, 1, 0, 2)
    assert sorted(each.score("roc_auc") for each in store.outcomes()) == [0.8, 0.9]
    store.forget_source("scores:churn")
    assert store.tasks() == []
