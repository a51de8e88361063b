"""The models of any bandit task: a learner, an exploration bonus and perseveration."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import ClassVar, NamedTuple

from yoked.agents.solvers.registry import has_solver
from yoked.modeling.models.family import ModelFamily
from yoked.modeling.models.parameters import Parameter, make_weight
from yoked.modeling.models.priors import Prior
from yoked.modeling.models.terms import bandit, learners
from yoked.modeling.models.terms.base import Term, UtilityComponent
from yoked.modeling.models.terms.kalman import Kalman
from yoked.modeling.models.terms.variants import OPTION_NAMES, apply_options

RESERVED_LEARNER_NAMES = ("delta", "kalman", "normative")
_STANDARD_BONUS_CODES = {"delta": ("", "T", "B"), "kalman": ("", "T", "B", "E")}
_PERSEVERATION_CODES = ("", "P", "DP")
_CODES_PATTERN = re.compile(r"(?P<bonus>[TBE])?(?P<perseveration>D?P)?")
_PAPER_WEIGHT_PRIOR = Prior("normal", 0, 10)
_LOG_ODDS_UNIT = 0.1
_TERM_DESCRIPTIONS = {
    "delta": "delta rule",
    "kalman": "Kalman filter",
    "normative": "optimal values",
    "wsls": "win-stay, lose-shift",
    "+T": "bonus for the trials since an arm was chosen",
    "+B": "bonus for the arms chosen since then",
    "+E": "for kalman: bonus for uncertainty, or directed exploration",
    "+P": "perseveration on the previous arm",
    "+DP": "perseveration by a habit trace",
    "+thompson": "for kalman: random exploration",
    "+forgetting": "for delta and kalman: values decay to their start",
    "+loss": "for delta: a second learning rate",
    "+free": "for kalman: fits its settings",
}


class _ParsedName(NamedTuple):
    learner_name: str
    codes: list[str]
    """The bonus code, if any, and then the perseveration code, if any."""
    options: frozenset[str]


class ArmsModels(ModelFamily):
    """Utility = value + phi * bonus + rho * perseveration, as in Tuzsus et al. (2024)."""

    learner_types: ClassVar[Mapping[str, type[Term]]] = {
        "delta": learners.Delta,
        "kalman": Kalman,
        "normative": learners.IdealObserver,
        "wsls": bandit.WinStayLoseShift,
    }
    """The term of each base model. One that a subclass adds supplies the feature `value`."""

    def list_standard_models(self) -> list[str]:
        return [
            f"{learner_name}+{bonus_code}{perseveration_code}".rstrip("+")
            for learner_name, bonus_codes in _STANDARD_BONUS_CODES.items()
            for bonus_code, perseveration_code in product(bonus_codes, _PERSEVERATION_CODES)
        ]

    def describe_terms(self) -> dict[str, str]:
        descriptions = dict.fromkeys(self.learner_types, "") | _TERM_DESCRIPTIONS
        if not has_solver(self.task):
            del descriptions["normative"]
        return descriptions

    def describe_grammar(self) -> str:
        return (
            "a model has at most one bonus and one perseveration, as in kalman+E+DP or "
            "kalman+EDP; normative takes no bonus, and wsls no +P"
        )

    def get_utility_unit(self, name: str) -> float:
        return _LOG_ODDS_UNIT if _is_in_log_odds(name) else super().get_utility_unit(name)

    def make_beta(self, name: str) -> Parameter:
        beta = super().make_beta(name)
        return replace(beta, value=1.0, fitted=False) if _is_in_log_odds(name) else beta

    def build_components(self, name: str) -> list[UtilityComponent]:
        parsed_name = self._parse_name(name)
        if parsed_name is None:
            return []
        learner_name, codes, options = parsed_name
        learner_type = apply_options(self.learner_types[learner_name], options)
        if learner_type is None or not all(_accepts_code(learner_type, code) for code in codes):
            return []

        unit = self.get_utility_unit(name)
        components_by_code = _make_components_by_code(learner_type, unit)
        components = _make_base_components(learner_type)
        components += [components_by_code[code] for code in codes]
        if "thompson" in options:
            weight = make_weight("thompson", 10 * unit, prior_mean=0, prior_sd=30 * unit)
            components.append(UtilityComponent(learner_type, "scaled_value", weight))
        if learner_name == "normative":
            weight = make_weight("future_weight", 1, prior_mean=0.5, prior_sd=1)
            components.append(UtilityComponent(learner_type, "future", weight))
        if self.task.replaces_arms:
            weight = make_weight("novelty_bonus", 10 * unit, prior_mean=0, prior_sd=30 * unit)
            components.append(UtilityComponent(bandit.NovelArm, "novel", weight))
        return components

    def _parse_name(self, name: str) -> _ParsedName | None:
        """Split `name`, whose terms can be in any order. Return None if it is invalid."""
        learner_names = []
        options = []
        bonus_codes = []
        perseveration_codes = []
        for token in name.split("+"):
            if token in self.learner_types:
                learner_names.append(token)
            elif token in OPTION_NAMES:
                options.append(token)
            elif token and (match := _CODES_PATTERN.fullmatch(token)):
                if match["bonus"]:
                    bonus_codes.append(match["bonus"])
                if match["perseveration"]:
                    perseveration_codes.append(match["perseveration"])
            else:
                return None
        if len(learner_names) != 1 or len(bonus_codes) > 1 or len(perseveration_codes) > 1:
            return None
        return _ParsedName(learner_names[0], bonus_codes + perseveration_codes, frozenset(options))


def _is_in_log_odds(name: str) -> bool:
    """Return whether the model has no learned values, so that its weights set the scale."""
    return "wsls" in name.split("+")


def _accepts_code(learner_type: type[Term], code: str) -> bool:
    match code:
        case "E":
            return issubclass(learner_type, Kalman)
        case "T" | "B":
            return not issubclass(learner_type, learners.IdealObserver)
        case "P":
            # Its feature is a linear combination of those of win-stay, lose-shift.
            return not issubclass(learner_type, bandit.WinStayLoseShift)
    return True


def _make_base_components(learner_type: type[Term]) -> list[UtilityComponent]:
    if not issubclass(learner_type, bandit.WinStayLoseShift):
        return [UtilityComponent(learner_type, "value")]
    win_stay = make_weight("win_stay", 2, prior_mean=0, prior_sd=2)
    lose_shift = make_weight("lose_shift", 1, prior_mean=0, prior_sd=2)
    return [
        UtilityComponent(learner_type, "stay_after_win", win_stay),
        UtilityComponent(learner_type, "shift_after_loss", lose_shift),
        UtilityComponent(learner_type, "stay_offset"),
    ]


def _make_components_by_code(learner_type: type[Term], unit: float) -> dict[str, UtilityComponent]:
    return {
        "T": UtilityComponent(
            bandit.TrialsSince, "trials_since", _make_scaled_weight("phi", 0.3, 10, unit)
        ),
        "B": UtilityComponent(
            bandit.ArmsSince, "arms_since", _make_scaled_weight("phi", 3, 10, unit)
        ),
        # The uncertainty is already in units of reward.
        "E": UtilityComponent(learner_type, "uncertainty", _make_scaled_weight("phi", 1.32, 10, 1)),
        "P": UtilityComponent(
            bandit.LastChoice, "last_choice", _make_scaled_weight("rho", 6, 30, unit)
        ),
        "DP": UtilityComponent(bandit.Habit, "habit", _make_scaled_weight("rho", 9.87, 30, unit)),
    }


def _make_scaled_weight(name: str, value: float, prior_sd: float, unit: float) -> Parameter:
    prior = Prior("normal", 0, prior_sd * unit)
    return Parameter(name, value * unit, prior, paper_prior=_PAPER_WEIGHT_PRIOR)
