"""Compare people with artificial agents on decision tasks.

Each name is imported on first use, so `import yoked` loads neither torch, PsychoPy nor Stan.
"""

lazy from yoked.agents.solvers.base import ActionValues, Solver, SolverSettings
lazy from yoked.agents.solvers.registry import register_solver
lazy from yoked.api.activity import activity
lazy from yoked.api.agent import agent
lazy from yoked.api.check import check
lazy from yoked.api.compare import compare
lazy from yoked.api.conformance import check_player, check_task, check_term
lazy from yoked.api.datasets import datasets
lazy from yoked.api.demo import demo
lazy from yoked.api.doctor import doctor
lazy from yoked.api.export import export
lazy from yoked.api.fit import fit
lazy from yoked.api.import_records import import_records
lazy from yoked.api.keys import keys
lazy from yoked.api.load import load
lazy from yoked.api.participants import participants
lazy from yoked.api.players import register_player
lazy from yoked.api.power import power
lazy from yoked.api.program import program
lazy from yoked.api.recover import recover
lazy from yoked.api.regressors import regressors
lazy from yoked.api.replay import replay
lazy from yoked.api.run import run
lazy from yoked.api.settings import settings
lazy from yoked.api.shadow import shadow
lazy from yoked.api.solve import solve
lazy from yoked.api.study import allocate_participants, estimate_durations, study
lazy from yoked.api.summary import summary
lazy from yoked.api.sweep import sweep
lazy from yoked.api.train import train
lazy from yoked.api.values import values
lazy from yoked.core.errors import YokedError
lazy from yoked.core.plugins import load_plugin
lazy from yoked.core.version import __version__ as __version__
lazy from yoked.data.datasets import download
lazy from yoked.data.schema import MISS
lazy from yoked.experiment.importers.base import Importer, TaskRecords
lazy from yoked.experiment.importers.registry import register_importer
lazy from yoked.experiment.player import Agent, Player
lazy from yoked.experiment.player_spec import PlayerSpec
lazy from yoked.experiment.task import Observation, Outcome, SeedFormat, Task, next_trial, now
lazy from yoked.experiment.tasks import register_task
lazy from yoked.experiment.tasks.arms import Arms
lazy from yoked.gym import PolicyPlayer
lazy from yoked.modeling.analysis.bayes_factors import mann_whitney, signed_rank, t_test
lazy from yoked.modeling.inference.results import Fits
lazy from yoked.modeling.models.family import ModelFamily
lazy from yoked.modeling.models.parameters import Parameter, rate
lazy from yoked.modeling.models.priors import Prior
lazy from yoked.modeling.models.registry import register_models, register_term
lazy from yoked.modeling.models.terms.base import Term, UtilityComponent
lazy from yoked.replication import replicate
lazy from yoked.stimuli.display import Image, Polygon, Text
lazy from yoked.stimuli.scenes import register_scene
lazy from yoked.stimuli.scenes.arms import ArmsScene
lazy from yoked.stimuli.scenes.base import Scene
lazy from yoked.stimuli.scenes.buttons import ButtonScene
lazy from yoked.stimuli.shapes import Area, make_cross, make_polygon, make_rectangle
lazy from yoked.stimuli.texts.registry import register_texts

__all__ = [
    "MISS",
    "ActionValues",
    "Agent",
    "Area",
    "Arms",
    "ArmsScene",
    "ButtonScene",
    "Fits",
    "Image",
    "Importer",
    "ModelFamily",
    "Observation",
    "Outcome",
    "Parameter",
    "Player",
    "PlayerSpec",
    "PolicyPlayer",
    "Polygon",
    "Prior",
    "Scene",
    "SeedFormat",
    "Solver",
    "SolverSettings",
    "Task",
    "TaskRecords",
    "Term",
    "Text",
    "UtilityComponent",
    "YokedError",
    "activity",
    "agent",
    "allocate_participants",
    "check",
    "check_player",
    "check_task",
    "check_term",
    "compare",
    "datasets",
    "demo",
    "doctor",
    "download",
    "estimate_durations",
    "export",
    "fit",
    "import_records",
    "keys",
    "load",
    "load_plugin",
    "make_cross",
    "make_polygon",
    "make_rectangle",
    "mann_whitney",
    "next_trial",
    "now",
    "participants",
    "power",
    "program",
    "rate",
    "recover",
    "register_importer",
    "register_models",
    "register_player",
    "register_scene",
    "register_solver",
    "register_task",
    "register_term",
    "register_texts",
    "regressors",
    "replay",
    "replicate",
    "run",
    "settings",
    "shadow",
    "signed_rank",
    "solve",
    "study",
    "summary",
    "sweep",
    "t_test",
    "train",
    "values",
]


def __dir__() -> list[str]:
    """List the public names, without the subpackages that happen to be imported."""
    return [*__all__, "__version__"]
