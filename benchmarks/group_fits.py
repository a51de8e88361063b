"""The hierarchical kalman+EDP on 31 people: yoked and NumPyro, with the same priors.

The rate is the smallest ESS among the population's means and SDs, per CPU second.
"""

import tempfile
from pathlib import Path

from common import get_peer_python, import_human_records, run_baseline, time_command

import yoked

PRIOR_OPTIONS = [
    "--set=beta.mean=normal(-2,1)",
    "--set=beta.sd=normal(0,1)",
    "--set=phi.mean=normal(0,5)",
    "--set=phi.sd=normal(0,3)",
    "--set=rho.mean=normal(0,10)",
    "--set=rho.sd=normal(0,10)",
    "--set=alpha_h.mean=normal(0,1.5)",
    "--set=alpha_h.sd=normal(0,1.5)",
]


def measure_sampling_rate(directory: Path) -> float:
    records = import_human_records(directory / "records")
    yoked.fit(
        records, model="kalman+EDP", players="1,2", hierarchical=True, out=directory / "compiled"
    )
    options = ["--groups=chakroun", "--model=kalman+EDP", "--hierarchical", *PRIOR_OPTIONS]
    timing = time_command("fit", directory / "records", *options, "--out", directory / "fits")
    population = yoked.Fits(directory / "fits").population
    assert population["converged"].all()
    rate = population["ess_bulk"].min() / timing.cpu_seconds
    print(
        f"yoked: {rate:.1f} per second "
        f"({timing.cpu_seconds:.0f} CPU s, {timing.wall_seconds:.0f} s wall time)"
    )
    return rate


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        rate = measure_sampling_rate(Path(directory))
    peer_rate = run_baseline("numpyro_group.py", python=get_peer_python())
    print(f"NumPyro: {peer_rate} per second; yoked is {rate / peer_rate:.1f} times as fast")


if __name__ == "__main__":
    main()
