from pipelore.ingest.measuring.choice import distinct_best
from pipelore.ingest.translate.estimators import translate
from pipelore.ingest.translate.from_text import outline_from_text


def chosen(*texts):
    ranked = [translate(outline_from_text(text)) for text in texts]
    return [ranked.index(each) for each in distinct_best(ranked)]


def test_near_twins_of_the_best_are_passed_over():
    costs = 10, 10.5, 9.8, 0.1, 0.11, 1000, *(0.001 * n for n in range(1, 13))
    assert chosen(*(f"SVC(C={cost})" for cost in costs)) == [0, 3, 5]


def test_the_winner_of_a_second_algorithm_is_measured_however_it_ranks():
    neighbours = (f"KNeighborsClassifier(n_neighbors={k})" for k in range(2, 12))
    assert chosen(*neighbours, "SVC(C=2)", "SVC(C=3)") == [0, 2, 10]


def test_the_worst_are_not_chosen_for_being_different():
    costs = *(10 + n / 100 for n in range(20)), 0.001, 1000
    assert chosen(*(f"SVC(C={cost})" for cost in costs)) == [0]
