"""Effective samples per CPU second for kalman+EDP on 31 people: yoked and the textbook program.

A fit's ESS is its smallest bulk ESS. Everything but compilation is counted.
"""

import shutil
import tempfile
from pathlib import Path

import cmdstanpy
import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from common import SHARED_DIRECTORY, import_human_records, measure_time, time_command

import yoked
from yoked.core.cache import get_cache_directory
from yoked.modeling.stan.toolchain import activate_cmdstan

PARAMETER_NAMES = ("beta", "phi", "rho", "alpha_h")


def measure_textbook_rate(records: pd.DataFrame) -> float:
    activate_cmdstan()
    program_path = get_cache_directory() / "textbook_single.stan"
    if not program_path.exists():
        shutil.copyfile(SHARED_DIRECTORY / "baselines" / program_path.name, program_path)
    model = cmdstanpy.CmdStanModel(stan_file=program_path)
    total_ess = 0.0
    with measure_time() as timing:
        for seed, (_, player_records) in enumerate(records.groupby("player")):
            data = {
                "n_trials": len(player_records),
                "choice": player_records["action"] + 1,
                "reward": player_records["reward"],
            }
            fit = model.sample(data, chains=2, parallel_chains=1, seed=seed, show_progress=False)
            draws = np.dstack([fit.stan_variable(name).reshape(2, -1) for name in PARAMETER_NAMES])
            total_ess += array_stats.ess(draws, chain_axis=0, draw_axis=1).min()
    rate = total_ess / timing.cpu_seconds
    print(f"textbook: {total_ess:,.0f} ESS in {timing.cpu_seconds:.1f} CPU s = {rate:,.0f}/s")
    return rate


def measure_yoked_rate(directory: Path, priors: str, baseline_rate: float) -> None:
    options = ["--groups=chakroun", "--model=kalman+EDP", f"--priors={priors}"]
    timing = time_command("fit", directory / "records", *options, "--out", directory / priors)
    parameters = yoked.Fits(directory / priors).parameters
    total_ess = parameters.groupby("player")["ess_bulk"].min().sum()
    rate = total_ess / timing.cpu_seconds
    print(
        f"yoked fit --priors {priors}: {total_ess:,.0f} ESS in {timing.cpu_seconds:.1f} CPU s "
        f"({timing.wall_seconds:.1f} s wall time) = {rate:,.0f}/s, "
        f"{rate / baseline_rate:.1f} times the textbook"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as directory_name, cmdstanpy.disable_logging():
        directory = Path(directory_name)
        records = import_human_records(directory / "records")
        yoked.fit(records, model="kalman+EDP", players="1", out=directory / "compiled")
        baseline_rate = measure_textbook_rate(records)
        for priors in ("paper", "default"):
            measure_yoked_rate(directory, priors, baseline_rate)


if __name__ == "__main__":
    main()
