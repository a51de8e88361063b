"""Models by name: a model of the task's family, then any registered terms and `+lapse`."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain

from yoked.core.errors import YokedError, format_list, make_unknown_name_error
from yoked.core.registry import Registry, TypeRegistry
from yoked.experiment.task import Task
from yoked.experiment.tasks.arms import Arms
from yoked.experiment.tasks.bandit import Bandit
from yoked.experiment.tasks.beads import Beads
from yoked.experiment.tasks.horizon import Horizon
from yoked.experiment.tasks.novelty import Novelty
from yoked.experiment.tasks.patch import Patch
from yoked.experiment.tasks.restless import Restless
from yoked.experiment.tasks.reversal import Reversal
from yoked.experiment.tasks.sampling import Sampling
from yoked.modeling.models.family import ModelFamily
from yoked.modeling.models.model import Model
from yoked.modeling.models.parameters import Parameter, make_weight
from yoked.modeling.models.priors import Prior
from yoked.modeling.models.tasks.arms import RESERVED_LEARNER_NAMES, ArmsModels
from yoked.modeling.models.tasks.bandit import BanditModels
from yoked.modeling.models.tasks.beads import BeadsModels
from yoked.modeling.models.tasks.horizon import HorizonModels
from yoked.modeling.models.tasks.patch import PatchModels
from yoked.modeling.models.tasks.restless import RestlessModels
from yoked.modeling.models.tasks.reversal import ReversalModels
from yoked.modeling.models.tasks.sampling import SamplingModels
from yoked.modeling.models.terms.base import Term, UtilityComponent
from yoked.modeling.models.unknown_names import make_unknown_model_error

_MODEL_FAMILIES: TypeRegistry[type[ModelFamily]] = TypeRegistry(
    {
        Arms: ArmsModels,
        Restless: RestlessModels,
        Bandit: BanditModels,
        Horizon: HorizonModels,
        Reversal: ReversalModels,
        Novelty: BanditModels,
        Beads: BeadsModels,
        Patch: PatchModels,
        Sampling: SamplingModels,
    }
)

_LAPSE = Parameter("lapse", 0.05, Prior("beta", 1, 9), lower=0, upper=1)
_PRIOR_SETS = ("default", "paper")

# A term can replace neither the lapse, which is not part of the utility, nor a learner, on which
# the codes after it (as in `kalman+EDP`) depend. It takes precedence over any other built-in name.
_TERMS: Registry[type[Term]] = Registry("term", {}, reserved=[_LAPSE.name, *RESERVED_LEARNER_NAMES])


def register_models(task_type: type[Task], family_type: type[ModelFamily]) -> None:
    """Define the models of `task_type`, and of its subclasses that have none registered."""
    _MODEL_FAMILIES.register(task_type, family_type)


def register_term(name: str) -> Callable[[type[Term]], type[Term]]:
    """Return a class decorator that makes a term the model `name`, and `+name` for any other.

    Each feature of the term gets a fitted weight of the same name, except one called `value`.
    """

    def register_class(term_type: type[Term]) -> type[Term]:
        return _TERMS.register(name, term_type)

    return register_class


def get_model_family(task: Task) -> ModelFamily:
    family_type = _MODEL_FAMILIES.find(type(task)) or ModelFamily
    return family_type(task)


def list_standard_models(task: Task) -> list[str]:
    """Return the names that `all` expands to: the family's, or else the registered terms."""
    return get_model_family(task).list_standard_models() or list(_TERMS.load_items())


def build_model(name: str, task: Task) -> Model:
    """Return the model `name` with its default priors, which follow the task's reward scale."""
    model = _find_model(name, task)
    if model is None:
        raise make_unknown_model_error(
            name,
            _describe_terms(task),
            get_model_family(task).describe_grammar(),
            is_valid=lambda candidate: _find_model(candidate, task) is not None,
        )
    return model


def _find_model(name: str, task: Task) -> Model | None:
    family = get_model_family(task)
    registered_terms = _TERMS.load_items()
    tokens = name.split("+")
    term_names = [token for token in tokens if token in registered_terms]
    base_name = "+".join(token for token in tokens if token not in (*term_names, _LAPSE.name))
    components = list(family.build_components(base_name))
    has_only_terms = bool(term_names) and not base_name
    has_repeated_token = len(set(tokens)) < len(tokens)
    if has_repeated_token or not (components or has_only_terms):
        return None
    beta = family.make_beta(base_name)
    _, utility_range = task.reward_scale
    if not beta.fitted:
        # The utility of such a model is not in units of reward.
        utility_range = 100 * family.get_utility_unit(base_name)
    for term_name in term_names:
        components += _build_term_components(registered_terms[term_name], task, utility_range)

    parameters = [beta]
    parameters += [component.weight for component in components if component.weight]
    for term_type in dict.fromkeys(component.term for component in components):
        parameters += term_type.parameters(task)
    if _LAPSE.name in tokens:
        parameters.append(_LAPSE)
    _raise_if_repeated(name, [parameter.name for parameter in parameters])
    _raise_if_repeated(name, [component.feature for component in components])
    parameters_by_name = {parameter.name: parameter for parameter in parameters}
    return Model(name, task, tuple(components), parameters_by_name)


def build_configured_models(
    names: Iterable[str],
    task: Task,
    priors: str,
    settings: Mapping[str, object],
    other_setting_names: Iterable[str] = (),
) -> list[Model]:
    """Return the models `names` with the user's priors and fixed values.

    Parameters
    ----------
    names
        Model names, which may include `all`.
    priors
        `default` or `paper`.
    settings
        For each parameter to override: a number, a prior, or `fit`.
    other_setting_names
        Further valid keys of `settings`, which other code reads.
    """
    if priors not in _PRIOR_SETS:
        raise make_unknown_name_error("set of priors", priors, _PRIOR_SETS)
    expanded_names = chain.from_iterable(
        list_standard_models(task) if name == "all" else [name] for name in names
    )
    models = [build_model(name, task) for name in dict.fromkeys(expanded_names)]
    if not models:
        raise YokedError("name at least one model, such as kalman+EDP")
    if priors == "paper":
        models = [model.with_paper_priors() for model in models]
    parameter_names = [name for model in models for name in model.parameters]
    valid_keys = dict.fromkeys([*parameter_names, *other_setting_names])
    for key in settings:
        if key not in valid_keys:
            raise make_unknown_name_error("setting", key, valid_keys)
    return [model.with_overrides(settings) for model in models]


def _describe_terms(task: Task) -> dict[str, str]:
    """Return a few words on each base model and `+term` of `task`, registered ones included."""
    registered_terms = _TERMS.load_items()
    descriptions = {
        key: description
        for key, description in get_model_family(task).describe_terms().items()
        if key.removeprefix("+") not in registered_terms
    }
    descriptions[f"+{_LAPSE.name}"] = "a share of random choices"
    for term_name in registered_terms:
        descriptions[f"+{term_name}"] = "a plugin's term, and a model by itself"
    return descriptions


def _build_term_components(
    term_type: type[Term], task: Task, utility_range: float
) -> list[UtilityComponent]:
    """Return one component per feature of a registered term."""
    default_values = {parameter.name: parameter.value for parameter in term_type.parameters(task)}
    components = []
    for name in term_type(task, default_values).features(task.example_observation):
        weight = make_weight(name, 0.1 * utility_range, prior_mean=0, prior_sd=0.3 * utility_range)
        components.append(UtilityComponent(term_type, name, None if name == "value" else weight))
    return components


def _raise_if_repeated(model_name: str, names: list[str]) -> None:
    if duplicates := {name for name in names if names.count(name) > 1}:
        raise YokedError(f"several terms of {model_name} use the name {format_list(duplicates)}")
