"""The results of Tuzsus et al. (2024), and the criteria for agreement with them.

The participants' results come from the same data, so their tolerances are narrow. The networks are
retrained, so their tolerances are wide.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from yoked.modeling.analysis.activity import Activity
from yoked.modeling.analysis.bayes_factors import BayesFactor, mann_whitney, signed_rank, t_test
from yoked.modeling.analysis.comparison import Comparison
from yoked.modeling.analysis.recovery import Recovery
from yoked.modeling.report.wording import describe_evidence, format_measure_name, format_number

MODEL = "kalman+EDP"
RECOVERY_TRUTH = {
    "beta": "normal(0.23,0.08)[0.03,3]",
    "phi": "normal(0.98,0.7)",
    "rho": "normal(5.84,4.2)",
    "alpha_h": "normal(0.6,0.2)[0.03,0.97]",
}


class _GroupResults(NamedTuple):
    best_model: str
    mean_probability: float
    """The mean probability of the group's choices under `MODEL`."""
    medians: dict[str, float]
    relative_tolerance: float


_GROUP_RESULTS = {
    "people": _GroupResults(
        best_model=MODEL,
        mean_probability=0.666,
        medians={"beta": 0.175, "phi": 1.32, "rho": 9.66, "alpha_h": 0.568},
        relative_tolerance=0.05,
    ),
    "networks": _GroupResults(
        best_model="kalman+DP",
        mean_probability=0.793,
        medians={"beta": 0.113, "phi": -0.234, "rho": 16.6, "alpha_h": 0.644},
        relative_tolerance=0.2,
    ),
}
_CENSORED_BF10 = 100
"""Stands for a Bayes factor that the paper reports only as above 100."""
_GROUP_DIFFERENCE_BF10 = {
    "beta": 91.3,
    "phi": _CENSORED_BF10,
    "rho": 76.2,
    "alpha_h": 2.31,
    "switch_rate": _CENSORED_BF10,
}
_MEASURES_HIGHER_IN_NETWORKS = ("rho", "alpha_h")
_RECOVERY_CORRELATIONS = {"beta": 0.76, "phi": 0.76, "rho": 0.76, "alpha_h": 0.49}
_ACTIVITY_RESULTS = (0.73, 0.97, -0.8)
"""In the order of the rows of `Activity.results`."""
_DECODING_ACCURACIES = {"stay": 0.996, "switch": 0.702}


class _Verdict(NamedTuple):
    topic: str
    quantity: str
    published_text: str
    replicated_text: str
    criterion: str
    is_consistent: bool


_VERDICT_COLUMNS = ["topic", "figure", "paper", "ours", "rule", "agrees"]
"""The column of verdicts.csv for each field of `_Verdict`."""


def make_verdict_table(
    comparison: Comparison, recovery: Recovery, check_summary: pd.DataFrame, activity: Activity
) -> pd.DataFrame:
    """Return one row per published result, with the replicated result and whether they agree."""
    verdicts = [
        *_compare_behaviour(comparison),
        *_compare_models(comparison),
        *_compare_tests(comparison),
        *_compare_recovery(recovery),
        *_compare_predictions(check_summary),
        *_compare_activity(activity),
    ]
    return pd.DataFrame(verdicts, columns=_VERDICT_COLUMNS)


def _compare_values(
    topic: str, quantity: str, published_value: float, replicated_value: float, tolerance: float
) -> _Verdict:
    return _Verdict(
        topic,
        quantity,
        published_text=format_number(published_value),
        replicated_text=format_number(replicated_value),
        criterion=f"within {format_number(tolerance)}",
        is_consistent=bool(abs(replicated_value - published_value) <= tolerance),
    )


def _compare_behaviour(comparison: Comparison) -> Iterator[_Verdict]:
    groups = comparison.players.groupby("group")
    regrets = groups["regret"].mean()
    switch_rates = groups["switch_rate"]
    topic = "Behaviour"
    yield _compare_values(topic, "Regret of people (released data)", 1313, regrets["people"], 5)
    quantity = "Regret of networks (released data)"
    yield _compare_values(topic, quantity, 1394, regrets["networks"], 250)
    quantity = "Switch rate of people (the paper counts a miss as a switch)"
    yield _compare_values(topic, quantity, 0.315, switch_rates.mean()["people"], 0.01)
    quantity = "Median switch rate of networks"
    yield _compare_values(topic, quantity, 0.145, switch_rates.median()["networks"], 0.04)


def _select_estimates(comparison: Comparison) -> pd.DataFrame:
    """Return the parameter estimates of the converged fits of `MODEL`."""
    estimates = comparison.parameters
    return estimates[(estimates["model"] == MODEL) & estimates["converged"]]


def _compare_models(comparison: Comparison) -> Iterator[_Verdict]:
    medians: Any = _select_estimates(comparison).groupby(["group", "parameter"])["median"].median()
    for group, results in _GROUP_RESULTS.items():
        ranking = comparison.models[comparison.models["group"] == group].set_index("model")
        best_model = str(ranking.index[0])
        yield _Verdict(
            "Models",
            f"Best of {len(ranking)} models for {group}",
            published_text=results.best_model,
            replicated_text=best_model,
            criterion="the same",
            is_consistent=best_model == results.best_model,
        )
        yield _compare_values(
            "Models",
            f"Mean probability of the choices of {group}",
            published_value=results.mean_probability,
            replicated_value=ranking["mean_probability"][MODEL],
            tolerance=results.relative_tolerance * results.mean_probability / 2,
        )
        for parameter, published_median in results.medians.items():
            # A φ near 0 is compared on the scale of the participants' median.
            scale = max(abs(published_median), _GROUP_RESULTS["people"].medians[parameter])
            yield _compare_values(
                "Parameters",
                f"Median {format_measure_name(parameter)} of {group}",
                published_value=published_median,
                replicated_value=medians.get((group, parameter), np.nan),
                tolerance=results.relative_tolerance * scale,
            )


def _compare_tests(comparison: Comparison) -> Iterator[_Verdict]:
    """Repeat the paper's tests, which assume equal variances and sum regret over each episode."""
    keys = ["group", "individual"]
    parameters = _select_estimates(comparison).pivot_table("median", keys, "parameter")
    behaviour = comparison.players.groupby(keys)[["regret", "switch_rate"]].mean()
    individuals = behaviour.join(parameters)

    def get_values(measure: str, group: str) -> pd.Series[float]:
        return individuals[measure].xs(group).dropna()

    result = t_test(
        get_values("regret", "people"), get_values("regret", "networks"), equal_variance=True
    )
    yield _compare_bayes_factors("Regret, people against networks", 1 / 4.274, 0, result)
    for measure, published_bf10 in _GROUP_DIFFERENCE_BF10.items():
        quantity = f"People against networks: {format_measure_name(measure)}"
        published_sign = -1 if measure in _MEASURES_HIGHER_IN_NETWORKS else 1
        result = mann_whitney(get_values(measure, "people"), get_values(measure, "networks"))
        yield _compare_bayes_factors(quantity, published_bf10, published_sign, result)
    result = signed_rank(get_values("phi", "people"))
    yield _compare_bayes_factors("φ above 0 in people", _CENSORED_BF10, 1, result)
    result = signed_rank(get_values("phi", "networks"))
    yield _compare_bayes_factors("φ below 0 in networks", 20, -1, result)


def _compare_bayes_factors(
    quantity: str, published_bf10: float, published_sign: int, result: BayesFactor
) -> _Verdict:
    """Require the same evidence category and, if that favours an effect, the same sign."""
    published_category = _classify_evidence(published_bf10)
    has_same_category = _classify_evidence(result.bf10) == published_category
    has_valid_sign = published_category < 1 or np.sign(result.effect) == published_sign
    is_censored = published_bf10 == _CENSORED_BF10
    return _Verdict(
        "Bayes factors",
        quantity,
        published_text="above 100" if is_censored else format_number(published_bf10),
        replicated_text=f"{format_number(result.bf10)} ({describe_evidence(result.bf10)})",
        criterion="the same side of 1/3 and 3, and sign",
        is_consistent=bool(has_same_category and has_valid_sign),
    )


def _classify_evidence(bf10: float) -> int:
    """Return 1 for evidence of an effect, -1 for evidence of none, and 0 if it is inconclusive."""
    if bf10 > 3:
        return 1
    if bf10 < 1 / 3:
        return -1
    return 0


def _compare_recovery(recovery: Recovery) -> Iterator[_Verdict]:
    for row in recovery.recovery.to_dict("records"):
        published_correlation = _RECOVERY_CORRELATIONS[row["parameter"]]
        relation = "above" if published_correlation > 0.5 else "of"
        interval = f"[{row['correlation_low']:.2f}, {row['correlation_high']:.2f}]"
        yield _Verdict(
            "Validation",
            f"Recovery of {format_measure_name(row['parameter'])}",
            published_text=f"r {relation} {published_correlation}",
            replicated_text=f"{row['correlation']:.2f} {interval}",
            criterion="our interval reaches it",
            is_consistent=row["correlation_high"] >= published_correlation,
        )


def _compare_predictions(check_summary: pd.DataFrame) -> Iterator[_Verdict]:
    switch_rates = check_summary.query("check == 'one step ahead' and measure == 'switch_rate'")
    for row in switch_rates.to_dict("records"):
        yield _Verdict(
            "Validation",
            f"Predicted switching of {row['group']}",
            published_text="too high",
            replicated_text=f"{row['predicted']:.3f} for {row['observed']:.3f}",
            criterion="the same direction",
            is_consistent=row["predicted"] > row["observed"],
        )


def _compare_activity(activity: Activity) -> Iterator[_Verdict]:
    rows = activity.results.to_dict("records")
    for row, published_value in zip(rows, _ACTIVITY_RESULTS, strict=True):
        quantity = row["measure"].capitalize()
        yield _compare_values("Activity", quantity, published_value, row["value"], 0.1)
    for trial_type, published_accuracy in _DECODING_ACCURACIES.items():
        quantity = f"Choice decoded on {trial_type} trials, in sample"
        accuracy = activity.decoding[trial_type].iloc[-1]
        yield _compare_values("Activity", quantity, published_accuracy, accuracy, 0.1)
