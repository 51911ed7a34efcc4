from tests.samples import customers

RUN = "run customers.csv --target y --no-starter --only linear --trials 1 --json"


def test_runs_are_listed_compared_and_repeated(pipelore):
    assert pipelore("runs --no-starter").out == "No runs yet.\n"
    first = pipelore(f"{RUN} --out first").json
    second = pipelore(f"{RUN} --seed 1 --drop age --no-write --out second").json
    [listed] = pipelore("runs --json").json["runs"]
    assert (listed["id"], listed["interval"]) == (first["run"], first["interval"])
    assert first["verdicts"][0] in " ".join(pipelore(f"runs {first['run'][:5]}").out.split())

    differences = pipelore(f"runs {first['run']} second --json").json["differences"]
    assert (differences["seed"], differences["drop"]) == (["0", "1"], [None, "age"])
    assert "fingerprint" not in differences

    assert pipelore(f"rerun {first['run']}").out.startswith("Confirmed: all 6 scores")
    predictions = [pipelore(f"predict {f} customers.csv").out for f in ("first", "pipelore-rerun")]
    assert predictions[0] == predictions[1]
    customers(seed=1).to_csv("other.csv", index=False)
    reply = pipelore("rerun second --table other.csv")
    assert reply.status == 1
    assert "The cells of 'spend' have changed" in reply.out
    assert pipelore(f"rerun {second['run']}").status == 2


def test_a_leak_is_told_at_once_and_its_task_is_no_evidence(pipelore):
    customers("regression").assign(invoice=lambda rows: 2 * rows["y"]).to_csv("a.csv", index=False)
    leaky = "run a.csv --target y --no-starter --only linear --trials 2"
    reply = pipelore(leaky)
    assert reply.err.splitlines()[0].startswith("LEAK")
    assert "--drop invoice" in " ".join(reply.out.split())
    recommend = "recommend customers.csv --target spend --json"
    assert pipelore(recommend).json["past_tasks"] == 0
    pipelore(f"{leaky} --drop invoice")
    assert pipelore(recommend).json["past_tasks"] == 1


def test_predict_names_the_columns_that_have_drifted(pipelore):
    pipelore(RUN)
    assert pipelore("predict pipelore-model customers.csv --json").json["findings"] == []
    customers(seed=1).assign(age=lambda rows: 12 * rows["age"]).to_csv("new.csv", index=False)
    assert "'age' differs from the training table" in pipelore("predict pipelore-model new.csv").err
