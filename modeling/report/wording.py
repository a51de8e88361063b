"""Formatting of names, numbers and Bayes factors for reports."""

import math

_PARAMETER_NAMES = {
    "beta": "choice consistency β",
    "phi": "exploration bonus φ",
    "rho": "perseveration ρ",
    "alpha": "learning rate α",
    "alpha_h": "habit rate α_h",
    "forgetting": "forgetting rate",
    "information_bonus_short": "information bonus (short)",
    "information_bonus_long": "information bonus (long)",
    "thompson": "Thompson weight",
}
_MEASURE_NAMES = {
    "high_information_short": "high-information rate (short)",
    "high_information_long": "high-information rate (long)",
    "low_mean_short": "low-mean rate (short)",
    "low_mean_long": "low-mean rate (long)",
    "win_stay": "win-stay",
    "lose_stay": "lose-stay",
    "lose_shift": "lose-shift",
    "jumping_rate": "jumping to conclusions",
    "novel_rate": "novel-choice rate",
    "overstay": "harvests overstayed",
    "time_in_patch": "seconds in a patch",
    "coverage_90": "coverage of 90% intervals",
    "inside_90": "inside the 90% interval",
    "rmse": "RMSE",
}
_DISPLAY_NAMES = _PARAMETER_NAMES | _MEASURE_NAMES
_EVIDENCE_GRADES = {100: "extreme", 30: "very strong", 10: "strong", 3: "moderate"}
"""By minimum Bayes factor, in descending order."""


def format_measure_name(measure: str) -> str:
    """Return the display name of a measure, parameter or column."""
    return _DISPLAY_NAMES.get(measure, measure.replace("_", " "))


def format_compared_measure(measure: str, rate_unit: str) -> str:
    """Return the display name of `measure`, with reward and regret as rates per `rate_unit`."""
    if measure in ("reward", "regret"):
        return f"{measure} per {rate_unit}"
    return format_measure_name(measure)


def to_sentence_case(text: str) -> str:
    """Capitalize the first character and, unlike `str.capitalize`, keep the case of the rest."""
    return text[:1].upper() + text[1:]


def format_number(value: float) -> str:
    """Format `value` with three significant digits, or with all digits of its integer part."""
    if not math.isfinite(value):
        return "–"
    if abs(value) >= 1e7:
        return f"{value:.1e}"
    if abs(value) >= 100 or value == int(value):
        return f"{value:,.0f}".replace("-", "−")
    return f"{value:#.3g}".replace("-", "−")


def format_probability(probability: float) -> str:
    if math.isnan(probability):
        return "–"
    if probability > 0.999:
        return "> 0.999"
    if probability < 0.001:
        return "< 0.001"
    return f"{probability:.3f}"


def describe_evidence(bf10: float) -> str:
    """Return Jeffreys' grade of a Bayes factor, in the wording of Lee and Wagenmakers."""
    strength = max(bf10, 1 / bf10)
    direction = "for" if bf10 > 1 else "against"
    for threshold, grade in _EVIDENCE_GRADES.items():
        if strength >= threshold:
            return f"{grade} evidence {direction}"
    return "inconclusive"
