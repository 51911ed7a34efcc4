import pytest

from pipelore.descriptions.reading import read_description

SAMPLE = "## Submission\n\nSend a file like this:\n\n```\nship,delay,fuel\n1,0.5,3\n2,0.1,4\n```\n"


@pytest.mark.parametrize(
    ("text", "columns", "targets"),
    [
        ("predict which customers churn, by F1", "customer_id customer age Churn", "Churn"),
        ("predict which customers churn by F1", "customers has_churned", "has_churned"),
        ("predict who survives", "Name Survived Age", "Survived"),
        ("predict whether a booking is cancelled", "booking is_canceled", "is_canceled"),
        ("Predict the sale price of a house from its area", "house area SalePrice", "SalePrice"),
        ("predict house prices", "house area price", "price"),
        ("predict the price", "area SalePrice", "SalePrice"),
        ("predict the price", "price price_per_room", "price"),
        ("predict the number of rentals for each station", "number station rentals", "rentals"),
        ("predict the probability of default", "income default", "default"),
        ("predict the time to failure", "time failure time_to_failure", "time_to_failure"),
        ("forecast sales per store", "store sales", "sales"),
        ("predict delay and fuel from weight and age", "delay fuel weight age", "delay fuel"),
        ("predict red, green, and blue, by MAE", "red green blue x", "red green blue"),
        ("predict churn, age is an input", "churn age", "churn"),
        ("predict the price of flats and houses", "price flats houses", "price"),
        ("do not predict age; predict income", "age income", "income"),
        ("predict `x` from X", "X x", "x"),
        ("Predict Churn (metric: F1, time limit: 90s)", "churn time", "churn"),
        ("which customers will churn? use AUC", "customer churn", "churn"),
        ("classify each flower into its species", "flower species", "species"),
        ("Build a model for churn.", "age churn", "churn"),
        ("predict churn, ignore age", "churn age", "churn"),
        ("predict churn, 2 hours", "churn hours", "churn"),
        ("predict churn, F1", "churn f1", "churn"),
        ("predict the delay and the fuel of each ship", "delay fuel_tons ship", "delay fuel_tons"),
        ("predict y", "x1 y", "y"),
        ("predict the class", "class size", "class"),
        ("predict größe", "Größe alter", "Größe"),
        ("predict 价格", "价格 面积", "价格"),
        ("The target is Exited. Predict the customer's age group.", "age Exited", "Exited"),
        ("`spend` is the target variable", "spend age", "spend"),
        ("Columns:\n- age - in years\n- a1 - the target\n- a2: target", "age a1 a2", "a1 a2"),
        ("churn prediction by AUC", "churn age", "churn"),
        ("predict which customers leave", "customer target", "target"),
        ("predict whether a customer will leave", "customer Exited", ""),
        ("predict the price of a house", "house cost", ""),
        ("predict the price", "list_price sale_price", ""),
        ("predict churn in our target market", "market churn", "churn"),
        ("predict delay and fuel", "delay weight", "delay"),
        (SAMPLE, "ship weight fuel delay", "delay fuel"),
    ],
)
def test_targets_are_matched_with_the_columns(text, columns, targets):
    read = read_description(text, columns.split())
    assert read.targets == tuple(targets.split())
    assert ("targets" in read.reasons) == bool(targets)


def test_without_a_table_the_sample_in_the_text_gives_the_id_and_the_targets():
    read = read_description(SAMPLE)
    assert (read.id, read.targets) == ("ship", ("delay", "fuel"))


@pytest.mark.parametrize(
    "shown",
    ["| ship | `delay` |\n|---|--:|\n| 1 | 0.5 |", "ship;delay\n1;0,5", "ship\tdelay\n1\t0"],
)
def test_the_sample_may_be_a_table_or_have_other_separators(shown):
    read = read_description(f"## Submission\n\n{shown}\n")
    assert (read.id, read.targets) == ("ship", ("delay",))


def test_a_table_that_explains_the_columns_is_no_sample():
    text = "## Submission\n\n| Column | Meaning |\n|---|---|\n| ship | Its name |\n"
    assert read_description(text).id is None


def test_the_classes_in_a_sample_are_not_targets():
    text = f"It is a multi-class task. Predict the `cause` of each stop.\n\n{SAMPLE}"
    assert read_description(text).targets == ("cause",)
