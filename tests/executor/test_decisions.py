from dataclasses import replace

from pipelore.executor.results.decisions import decisions_of
from pipelore.features.sets import FeatureSets
from pipelore.metalearn.recommend.candidates import Restrictions
from tests.cli.samples import shipments
from tests.samples import task_of


def test_one_sentence_says_what_came_of_the_screening(run):
    task = task_of(shipments(), time="none")
    search = run(task, trials=3, restrictions=Restrictions(only="lightgbm")).main
    features = search.state.features
    counts = f"Screened {features.screening.screened} of {features.screening.offered} candidate"

    def sentence(**changes):
        [found] = [each for each in decisions_of(replace(search, **changes)) if "creened" in each]
        return found

    kept = f"{counts} features and kept {len(features.sets.features)}, "
    assert sentence().startswith(kept)
    assert f"they took {search.state.feature_gain():.1%} off" in sentence()
    plain = {entry: bag for entry, bag in search.files.items() if not entry.pipeline.is_enriched}
    assert sentence(files=plain) == f"{kept}but the model was no better for it, so it uses none."
    features.sets = FeatureSets.of([{}], is_ordered=False)
    assert sentence() == f"{counts} features, and none helped."
    features.sets = None
    assert sentence().endswith("but that trial did not finish, so the model uses none.")
    features.screening = features.screened_by = None
    timed = replace(search.plan, options=replace(search.plan.options, trials=None), budget=1.0)
    assert sentence(plan=timed).endswith("as the run had no time for that.")
