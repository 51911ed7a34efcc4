from pipelore.tasks.importance import ColumnImportance, reliance_on


def test_a_noisy_measurement_does_not_pass_for_an_idle_column():
    measured = {
        "leading, but within its margin": (0.055, 0.056),
        "doubtful": (0.021, 0.035),
        "clear": (0.017, 0.014),
        "idle": (0.003, 0.005),
    }
    columns = [ColumnImportance(name, *values) for name, values in measured.items()]
    assert list(reliance_on(columns).values()) == [True, None, True, False]
    assert reliance_on([]) == {}
