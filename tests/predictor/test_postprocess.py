import numpy as np
import pytest

from pipelore.predictor.postprocess import PostProcessor

PROBABILITIES = np.array([[0.75, 0.25], [0.9, 0.1]])


def test_by_default_nothing_changes():
    assert PostProcessor().decisions(PROBABILITIES).tolist() == PROBABILITIES.tolist()
    assert PostProcessor().estimates(np.array([-1.0])).tolist() == [-1]


def test_class_factors_move_the_labels_and_not_the_probabilities():
    post = PostProcessor(class_factors=(0.2, 0.8))
    assert post.decisions(PROBABILITIES).argmax(axis=1).tolist() == [1, 0]
    assert post.estimates(PROBABILITIES).tolist() == PROBABILITIES.tolist()


def test_the_threshold_applies_to_calibrated_probabilities():
    post = PostProcessor(inverse_temperature=2, class_factors=(0.2, 0.8))
    assert post.estimates(PROBABILITIES)[0] == pytest.approx([0.9, 0.1])
    assert post.decisions(PROBABILITIES).argmax(axis=1).tolist() == [0, 0]


def test_negative_values_can_be_clipped():
    assert PostProcessor(floor=0.0).estimates(np.array([-1.0, 2.0])).tolist() == [0, 2]
