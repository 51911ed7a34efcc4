"""The wordings of metrics: of ours, of the field's others, and the words that change one.

In each pattern a space stands for any spaces, hyphens or underscores, or for none.
"""

import re
from difflib import get_close_matches
from typing import NamedTuple


class Wording(NamedTuple):
    metric: str | None  # None for a metric that Pipelore lacks
    pattern: re.Pattern[str]
    note: str = ""  # why the metric serves, where the text names an equivalent
    is_ordinary: bool = False  # whether the words are common in prose, or as a column's name


def _wording(
    metric: str | None, pattern: str, note: str = "", *, ordinary: bool = False
) -> Wording:
    spaced = pattern.replace(" ", r"\s{0,2}")
    return Wording(metric, re.compile(rf"\b(?:{spaced})s?(?!\w)", re.IGNORECASE), note, ordinary)


GINI = "For two classes, Gini is twice the ROC AUC less 1."
MEAN_F1 = "A mean F1 is taken to be micro F1, which it equals where each row has one label."
_SAME_ORDER = "Its root puts models in the same order."
_ROC = r"(?:roc|receiver operat\w+(?: characteristics?)?)"
_PR = r"(?:pr|precision (?:/|and|vs\.?)? recall)"
_AREA = r"(?:auc|areas? (?:under|below|beneath)) (?:of |for )?(?:the |a |an )?"
_F1 = r"(?:f 1(?: score| measure)?|f (?:score|measure))"
_CORRELATION = r"(?:'s)?(?: rank(?: order)?| product moment| linear)?(?: correlation| rho| r)?"
_ROOT = r"(?:square )?root (?:of (?:the )?)?(?:mean |average )?"

WORDINGS = (
    _wording("roc_auc", rf"{_ROC}(?: curve)?(?: auc)?|au(?:c)? roc|auc|{_AREA}(?:{_ROC}|curve)"),
    _wording("roc_auc", r"c statistic"),
    _wording("roc_auc", r"(?:normali[sz]ed )?gini", GINI),
    _wording(
        "average_precision",
        rf"average precision|{_PR} (?:auc|curve)|{_AREA}\(?{_PR}|au prc?|prc auc",
    ),
    _wording(
        "log_loss",
        r"log(?:arithmic|istic)? loss|m logloss|cross entropy|(?:negative )?log likelihood"
        r"|(?:bi|multi)nomial deviance",
    ),
    _wording("brier", r"brier"),
    _wording("accuracy", r"accuracy|accuracies", ordinary=True),
    _wording(
        "accuracy",
        r"(?:percent(?:age)?|fraction|proportion|share) of (?:\w+\s){0,5}correct(?:ly)?"
        r"|percent(?:age)? correct",
        ordinary=True,
    ),
    _wording(
        "accuracy",
        r"(?:mis)?classification (?:error(?: rate)?|rate)|error rate"
        r"|top 1 (?:classification )?error"
        r"|(?:zero one|0 /? 1|hamming) loss",
        "The share of errors is 1 less the accuracy.",
    ),
    _wording(
        "balanced_accuracy",
        r"balanced (?:\w+\s){0,3}accuracy|balanced error(?: rate)?"
        r"|(?:macro(?: averaged?)?|unweighted average|(?:mean|average) (?:per )?class) recall"
        r"|recall macro|(?:mean|average) per class accuracy",
    ),
    _wording("f1", _F1, ordinary=True),
    _wording(
        "f1", r"harmonic mean (?:of|between) (?:the )?(?:precision and recall|recall and precision)"
    ),
    _wording("precision", r"precision|positive predictive value|ppv", ordinary=True),
    _wording("recall", r"recall|sensitivity|true positive rate", ordinary=True),
    _wording("mcc", r"matthew'?s?'? corr(?:elation|coef)|mcc|phi coefficient"),
    _wording(
        "quadratic_kappa",
        r"quadratic(?:ally)? (?:weighted )?(?:cohen'?s? )?kappa|qwk|weighted quadratic kappa"
        r"|(?:cohen'?s? )?(?:weighted )?kappa,? (?:with |\()quadratic(?: weight\w*)?",
    ),
    _wording("rmse", rf"{_ROOT}squared? (?:error|deviation)|(?:mc)?rms[ed]|rms error"),
    _wording("rmse", r"squared? (?:error|loss)|mse|l2 loss", _SAME_ORDER),
    _wording("rmsle", rf"{_ROOT}squared? log(?:arithm(?:ic)?)? error|(?:mc)?rmsle|log rmse"),
    _wording("rmsle", r"squared? log(?:arithm(?:ic)?)? error|msle", _SAME_ORDER),
    _wording("mae", r"absolute (?:error|deviation|difference|loss)|(?:mc)?mae|l1 loss"),
    _wording("mape", r"absolute (?:percent(?:age)?|relative) error|mape"),
    _wording("r2", r"r \^?2|r²|r squared?|coefficient of determination", ordinary=True),
    _wording("poisson", r"poisson (?:deviance|loss|(?:negative )?(?:log )?likelihood)"),
    _wording("poisson", r"poisson", ordinary=True),
    _wording("pinball", r"pinball(?: loss)?|quantile (?:loss|regression|score)"),
    _wording("pearson", rf"pearson{_CORRELATION}"),
    _wording("pearson", r"correlation", ordinary=True),
    _wording("spearman", rf"spearman{_CORRELATION}|rank correlation"),
    # The field's other metrics. The longest match wins, so these may contain the name of ours.
    _wording(
        None,
        r"(?:mean|global|label ranking) average precision|(?:m?ap|mar) (?:@|at\s) (?:k|\d+)"
        r"|(?-i:mAP|MAP|GAP)|l?w?lrap|n?dcg|discounted cumulative gain|reciprocal rank|mrr"
        r"|kendall(?:'s)?(?: tau)?(?: rank)?(?: correlation)?|concordance(?: index| correlation)?"
        r"|c index|intraclass correlation"
        r"|dice (?:coefficient|score|loss|similarity)|m?iou|intersection over union|jaccard"
        r"|hausdorff|(?:levenshtein|edit|hamming|euclidean|haversine) distance|levenshtein"
        r"|(?:word|character|equal|phone(?:me)?) error rate|bleu|perplexity|exact match"
        r"|cosine similarity|psnr|ssim|rand index|mutual information"
        r"|f (?:beta|β|2|0?\.5|05) (?:score|measure)|f beta|f 0\.5|pf1|pauc|gauc"
        r"|(?:cohen'?s?|fleiss'?) kappa|youden(?:'s)?"
        r"|kullback l[ei]{2}bler(?: divergence)?|kl divergence"
        r"|(?:continuous )?ranked probability score"
        r"|crps|winkler|calibration error|(?:tweedie|gamma) (?:deviance|loss)|huber loss|hinge loss"
        r"|[sw]mape|wape|mase|w?rmsse|rmspe|[nw]rmse|nwrmsle|wmae|medae|mdape"
        r"|squared? (?:percent(?:age)?|scaled) error|absolute (?:scaled|log(?:arithmic)?) error"
        r"|explained variance|sharpe ratio",
    ),
    _wording(
        None,
        r"f2|dice|kappa|specificity|lift|hit rate|g mean|rouge|wer|cer|tweedie"
        r"|false (?:positive|negative|alarm) rate|max(?:imum)? error",
        ordinary=True,
    ),
)

# What the name of an unknown metric ends in, or is.
UNKNOWN = re.compile(
    r"\b(?:(?:score|error|loss|distance|coefficient|index|metric|rate|ratio|divergence|measure"
    r"|likelihood|similarity|gain|statistic|deviance|significance|utility|function|formula)s?"
    r"|cost|profit|(?-i:(?![CG]PU|CSV|API)[A-Z]{3,8}))\b",
    re.IGNORECASE,
)

# Before a metric's name, these leave it as it is.
HARMLESS = frozenset(
    """
    mean average averaged avg macro micro unweighted column columnwise wise overall total final
    standard plain simple ordinary usual regular classic classical traditional common popular well
    known official primary main single raw multi class multiclass multinomial label multilabel
    binary categorical classification categorization categorisation prediction predictive predicted
    forecast model model's test set validation validated cross holdout held out leaderboard
    public private competition evaluation scoring performance following same individual neg negative
    good high higher highest best better low lower lowest possible great sklearn sklearn's scikit
    learn learn's error loss score metric coefficient function measure curve target
    """.split()  # noqa: SIM905
)
# These make another metric of it, even in a sentence that is too terse to parse.
CHANGING = re.compile(
    r"weighted|weight|modified|custom|adjusted|normali[sz]ed|balanced|symmetric|scaled|relative"
    r"|partial|probabilistic|hierarchical|median|max|maximum|worst|top|subset|laplace|gaussian"
    r"|clipped|capped|truncated|trimmed|penali[sz]ed|smoothed|soft|grouped|group|samples?|pairwise"
    r"|level|based|per|log|linear|asymmetric|cumulative|pixel|span|directional|geometric",
    re.IGNORECASE,
)


def is_harmless(word: str) -> bool:
    """Whether it is one of `HARMLESS`, or a long one of them with a slip of the pen."""
    alike = [each for each in HARMLESS if len(each) > 7 and each[0] == word[0]]
    return word in HARMLESS or bool(get_close_matches(word, alike, n=1, cutoff=0.88))
