"""What each setting of a stored pipeline may hold.

A number, a boolean or None suits almost any setting. A text could be a path, an address or a cell,
and so could an item of a list or a key of a dict. So those are allowed only in the settings that
are named here, and a setting that a later version of a library adds cannot hold one.
"""

import math
import re
from typing import Any, Literal, get_args, get_origin

from pipelore.pipelines.operators.libraries.entry import LibraryClass, parameters_of
from pipelore.pipelines.operators.libraries.functions import FUNCTIONS

# These say how to compute, not what. A run decides them, and a stored pipeline may not.
MECHANICS = re.compile(
    r"n_jobs|nthread|thread_count|verbos(e|ity)|silent|logging_level|random_(state|seed)|seed"
    r"|memory|copy(_[xX](_train)?)?|warm_start|cache_size|oob_score|importance_type"
    r"|allow_writing_files|max_process|max_sample|process_creation_method|encoding|decode_error"
    r"|force_int_remainder_cols|store_cv_(results|values)"
)
NON_FINITE = ("nan", "inf", "-inf")  # which JSON lacks
BY_CLASS = ("class_weight", "sampling_strategy")  # for classes 0, 1, ..., stored as a list
PLACEHOLDERS = ("fill_value", "replace_with", "min_group_name")

_ESTIMATORS = re.compile(
    r"steps|transformers?|transformer_list|remainder|estimators|(\w+_)?estimator|regressor|init|cv"
    r"|kernel|k[12]|sampler|smote|enn|tomek|edited_nearest_neighbours|(categorical|feature)_encoder"
    r"|(low|high)_cardinality|numeric|datetime"
)
_COLUMNS = re.compile(
    r"variables|columns|reference|(exclude_)?cols|features_to_drop|split_col|l(at|on)[12]|cat_features"
    r"|categorical_features|(imputer|binning|m(ax|in)_capping)_dict|max_values"
)
# Each of these names a class or a row, or takes a model as fitted already.
_NEVER = re.compile(r"pos_label|outlier_label|prefit|cut_off|groups")

_OPTIONS = re.compile(
    r"activation|alphas|(\w+_)?algorithm|analyzer|base|batch_size|beta_loss|bin_output|C"
    r"|\w+_bounds|class_weight|cluster_balance_threshold|combine_min_nan_groups|compute_full_tree"
    r"|criterion|decision_function_shape|density(_exponent)?|direction|discrete_features"
    r"|(output_)?distribution|drop|dual|early_stopping|encode|ensemble|errors|extrapolation"
    r"|feature_names_out|features(_to_extract)?|fold|fun|gamma|(gcv_)?mode|handle_(missing|unknown)"
    r"|hashing|imputation_order|init|interaction_cst|iterated_power|k|kernel|kind(_sel)?|knots|learning_rate"
    r"|link(age)?|loss|max_(features|samples)|(\w+_)?method|metric|model|multi_class|n_components"
    r"|n_features_to_select|n_init|norm|optimizer|order|output_unit|param|penalty"
    r"|periodic_encoding|power_iteration_normalizer|precompute|priors|resolution|rotation|scoring"
    r"|selection|shrinkage|smooth(ing)?|(\w+_)?solver|sparse|splitter|(\w+_)?strategy"
    r"|strip_accents|tail|target_type|threshold|unseen|vectorizer|voting|weights|whiten"
)
_ROUTES = re.compile(r"remainder|transformer|(low|high)_cardinality|numeric|datetime")
_OPTION = r"[\w:.*+-]{1,40}|not m(aj|in)ority|revised simplex"
_PLACEHOLDER = r"(?i:missing(_value)?|unknown|none|null|na|n/a|others?|rare|empty|\??)"
_TEXTS = {
    **dict.fromkeys(PLACEHOLDERS, _PLACEHOLDER),
    **dict.fromkeys(("format", "datetime_format"), r"(%[a-zA-Z]|[-/:., T]){1,40}|mixed|ISO8601"),
    **dict.fromkeys(("delimiter", "decimal", "thousand"), r"\W{1,3}"),
    **dict.fromkeys(("new_variables_names", "output_col"), r".{1,100}"),
    "missing_values": f"raise|ignore|include|impute|{_PLACEHOLDER}",
    "stop_words": "english",
    # Classes of characters and their counts, and no word.
    "token_pattern": r"(\(\?u\))?(\\[a-zA-Z]|[a-zA-Z]-[a-zA-Z]|[\d\W_]){1,60}",
}
_LISTS_OF_TEXTS = re.compile(r"features(_to_extract)?|distribution|func|new_variables_names")
_LISTS_OF_NUMBERS = re.compile(
    r"hidden_layer_sizes|\w+_(range|bounds)|alphas|Cs|l1_ratios?|(class_)?weights|class_weight"
    r"|sampling_strategy|priors|class_prior|degree|(monotonic|interaction)_cst|quantiles|n_bins"
    r"|monotone_constraints|length_scale|features_to_combine|min_categories|categorical_feature"
)
_DICTS_OF_NUMBERS = re.compile(
    r"(inv_)?kw_args|(kernel|metric)_params|fun_args|solver_options|param_grid|transformer_weights"
)
_MOST_ITEMS = 10_000


def holds(entry: LibraryClass, setting: str) -> Literal["estimator", "columns"] | None:
    """Whether a setting may hold other estimators, or names columns of the table."""
    if entry.listed_settings is None and _ESTIMATORS.fullmatch(setting):
        return "estimator"
    # What a plug-in means by a name such as `reference` is not known.
    is_known = not entry.library.is_plugin or setting in ("columns", "cols", "variables")
    return "columns" if is_known and _COLUMNS.fullmatch(setting) else None


def is_nested(entry: LibraryClass, setting: str, value: object) -> bool:
    """Whether the value is a part of a composition, which checks and builds it."""
    is_scalar = isinstance(value, bool | int | float | str | None)
    return not is_scalar and holds(entry, setting) == "estimator"


def names_a_function(entry: LibraryClass, setting: str) -> bool:
    return setting in FUNCTIONS and setting not in entry.words


def takes_options(setting: str) -> bool:
    """Whether the libraries use this name for a setting that takes one of their own words."""
    return _OPTIONS.fullmatch(setting) is not None


def is_open(entry: LibraryClass, setting: str) -> bool:
    """Whether a stored pipeline may give this setting at all."""
    if setting in entry.fixed or MECHANICS.fullmatch(setting) or _NEVER.fullmatch(setting):
        return False
    if (entry.class_name, setting) == ("DummyClassifier", "constant"):
        return False
    return re.fullmatch(entry.listed_settings or r"\w{1,60}", setting) is not None


def allows(entry: LibraryClass, setting: str, value: Any) -> bool:
    """Whether an open setting may hold this stored value."""
    if value is None or is_nested(entry, setting, value):
        return True
    if holds(entry, setting) == "columns":
        return _are_columns(value)
    if names_a_function(entry, setting):
        return isinstance(value, str) and value in FUNCTIONS[setting]
    if isinstance(value, dict):
        is_named = all(re.fullmatch(r"[\w-]{1,60}", str(key)) for key in value)
        is_allowed = is_named and _DICTS_OF_NUMBERS.fullmatch(setting) is not None
        return is_allowed and all(map(_are_numbers, value.values()))
    if isinstance(value, list):
        if _LISTS_OF_TEXTS.fullmatch(setting):
            return all(isinstance(each, str) and _is_word(entry, setting, each) for each in value)
        return _LISTS_OF_NUMBERS.fullmatch(setting) is not None and _are_numbers(value)
    if isinstance(value, str) and value not in NON_FINITE:
        return _is_word(entry, setting, value)
    # A booster would take a number where it expects a word, and fail only when it is fitted.
    return _is_number(value) and (setting not in entry.words or isinstance(value, bool))


def sorts(entry: LibraryClass, setting: str) -> list[str]:
    """What an open setting may hold beside numbers, booleans and None, in words."""
    if holds(entry, setting) == "columns":
        return ["columns"]
    if names_a_function(entry, setting):
        return list(FUNCTIONS[setting])
    is_list = _LISTS_OF_TEXTS.fullmatch(setting) or _LISTS_OF_NUMBERS.fullmatch(setting)
    allowed = {
        "estimators": holds(entry, setting),
        "placeholders" if setting in PLACEHOLDERS else "options": _words(entry, setting),
        "lists": is_list and setting not in BY_CLASS,
        "dicts": setting in BY_CLASS or _DICTS_OF_NUMBERS.fullmatch(setting),
    }
    return [sort for sort, is_allowed in allowed.items() if is_allowed]


def _is_word(entry: LibraryClass, setting: str, text: str) -> bool:
    pattern = _words(entry, setting)
    return bool(pattern and re.fullmatch(pattern, text))


def _words(entry: LibraryClass, setting: str) -> str | None:
    """A pattern of the texts that a setting may hold."""
    if entry.library.is_plugin:
        # Nothing is known of its settings, but for the choices that its signature declares.
        declared = [each.annotation for each in parameters_of(entry.load()) if each.name == setting]
        return "|".join(re.escape(str(text)) for each in declared for text in _choices(each))
    if setting in entry.words or entry.listed_settings:
        return entry.words.get(setting)
    if _OPTIONS.fullmatch(setting):
        return _OPTION
    return "drop|passthrough" if _ROUTES.fullmatch(setting) else _TEXTS.get(setting)


def _choices(annotation: Any) -> list[Any]:
    """The values of a `Literal` annotation, also within a union, or postponed as a text."""
    if isinstance(annotation, str):
        literals = " ".join(re.findall(r"Literal\[(.*?)]", annotation))
        return re.findall(r"'([^']*)'", literals)
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for each in get_args(annotation) for choice in _choices(each)]


def _is_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return abs(value) < 2**63
    return value is None or (isinstance(value, str) and value in NON_FINITE)


def _are_numbers(value: object, depth: int = 2) -> bool:
    if isinstance(value, list) and depth:
        return len(value) <= _MOST_ITEMS and all(_are_numbers(each, depth - 1) for each in value)
    return _is_number(value)


def _are_columns(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _are_numbers(each) for key, each in value.items())
    return all(
        isinstance(each, str | int) for each in (value if isinstance(value, list) else [value])
    )
