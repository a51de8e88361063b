"""Small records with forced trials and offers, written out row by row."""

import numpy as np
import pandas as pd

import yoked
from yoked.experiment.tasks import get_task_type


def make_records(task_name, settings, actions, rewards, *, player="p", group="g", **entries):
    """Return one episode. Each of `entries` has one value, or one list of values, per row."""
    columns = {}
    for name, values in entries.items():
        values = np.array(values)
        if values.ndim == 1:
            columns[name] = values
        else:
            columns |= {f"{name}_{index}": column for index, column in enumerate(values.T)}
    records = pd.DataFrame(
        {
            "player": player,
            "individual": player,
            "group": group,
            "condition": "",
            "kind": "imported",
            "task": task_name,
            "episode": 0,
            "trial": range(len(actions)),
            "step": 0,
            "action": actions,
            "missed": np.array(actions) == yoked.MISS,
            "reward": rewards,
            "task_time": range(len(actions)),
            "settings": get_task_type(task_name).parse(settings).model_dump_json(),
            **columns,
        }
    )
    return yoked.load(records)


def make_offer_records(offers, actions, rewards, arm_count=3, **options):
    """Return Gaussian bandit records. `offers` lists the arms on offer in each trial."""
    offered = np.array([np.isin(range(arm_count), offer) for offer in offers])
    settings = {"arms": arm_count, "horizon": len(offers), "payoff": "gaussian", "forced_rate": 0.2}
    is_forced = offered.sum(axis=1) == 1
    return make_records(
        "bandit", settings, actions, rewards, offered=offered, forced=is_forced, **options
    )
