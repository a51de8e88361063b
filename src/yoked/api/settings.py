"""`yoked settings`."""

lazy from yoked.agents.networks.recipes import Recipe
lazy from yoked.api.players import PLAYERS
lazy from yoked.core.settings import Settings
lazy from yoked.executors.slurm import ClusterSettings
lazy from yoked.experiment.session.counterbalancing import Counterbalance
lazy from yoked.experiment.session.equipment import MarkerPorts, Scanner
lazy from yoked.experiment.session.payment import Payment
lazy from yoked.experiment.session.presentation import Presentation
lazy from yoked.experiment.tasks import TASKS
lazy from yoked.modeling.inference.sampling import SamplerSettings

_ASSIGNMENT_WIDTH = 23


def settings() -> str:
    """List the settings that --set can change.

    Returns
    -------
    str
        Each setting with its default and description, grouped by what it configures.
    """
    sections = [
        "\n  ".join([title, *_format_settings(settings_type)])
        for title, settings_type in _collect_settings_types().items()
    ]
    return "\n\n".join(sections)


def _collect_settings_types() -> dict[str, type[Settings]]:
    settings_types: dict[str, type[Settings]] = {}
    for name, task_type in TASKS.load_items().items():
        settings_types[f"the {name} task"] = task_type
    settings_types["the screen (--player human, --watch)"] = Presentation
    for name, spec in PLAYERS.load_items().items():
        if spec.settings_type and spec.settings_type.list_setting_names():
            settings_types[f"the {name} player"] = spec.settings_type
    return settings_types | {
        "train and sweep (the defaults of --recipe paper)": Recipe,
        "fit (besides each parameter's value or prior)": SamplerSettings,
        "--cluster": ClusterSettings,
        "[payment] in a study file": Payment,
        "[counterbalance] in a study file": Counterbalance,
        "[scanner] in a study file": Scanner,
        "[markers] in a study file": MarkerPorts,
    }


def _format_settings(settings_type: type[Settings]) -> list[str]:
    lines = []
    # The settings that dumps always include are the essential ones, and come first.
    fields = sorted(settings_type.model_fields.items(), key=lambda item: bool(item[1].exclude_if))
    for name, field in fields:
        assignment = f"{name}={field.default}".removesuffix("None").replace(" ", "")
        description = " ".join((field.description or "").split())
        lines.append(f"{assignment:<{_ASSIGNMENT_WIDTH}} {description}")
    if settings_type.presets:
        assignment = f"{settings_type.preset_key}="
        preset_names = ", ".join(settings_type.presets)
        lines.append(f"{assignment:<{_ASSIGNMENT_WIDTH}} One of: {preset_names}.")
    return lines
