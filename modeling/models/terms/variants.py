"""The options of the learners, such as `+loss`, each of which is a subclass of its learner."""

from functools import cache
from typing import NamedTuple

from yoked.modeling.models.terms import kalman, learners
from yoked.modeling.models.terms.base import Term


class _Variant(NamedTuple):
    learner_type: type[Term]
    options: set[str]
    term_type: type[Term]


# The order is that of inheritance: `FreeKalman` must not see the parameters that others add.
_VARIANTS = (
    _Variant(learners.Delta, {"loss", "forgetting"}, learners.ForgettingTwoRateDelta),
    _Variant(learners.Delta, {"forgetting"}, learners.ForgettingDelta),
    _Variant(learners.Delta, {"loss"}, learners.TwoRateDelta),
    _Variant(kalman.Kalman, {"thompson"}, kalman.ThompsonKalman),
    _Variant(kalman.Kalman, {"forgetting"}, kalman.ForgettingKalman),
    _Variant(kalman.Kalman, {"free"}, kalman.FreeKalman),
)
OPTION_NAMES = frozenset(option for variant in _VARIANTS for option in variant.options)


@cache
def apply_options(learner_type: type[Term], options: frozenset[str]) -> type[Term] | None:
    """Return the subclass of `learner_type` that has all `options`, or None if it lacks one."""
    remaining_options = set(options)
    variant_types = []
    for variant in _VARIANTS:
        if issubclass(learner_type, variant.learner_type) and variant.options <= remaining_options:
            variant_types.append(variant.term_type)
            remaining_options -= variant.options
    if remaining_options:
        return None
    if not variant_types:
        return learner_type
    base_types = (*variant_types, learner_type)
    name = "_".join(base_type.__name__ for base_type in base_types)
    return type(name, base_types, {"__module__": __name__})
