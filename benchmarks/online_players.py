"""The 965 online players of Bahrami and Navajas, fitted singly and hierarchically."""

import resource
import sys

from common import DATASET_DIRECTORY, get_output_directory, measure_time

import yoked

SHORT_CHAINS = {"warmup": 20, "draws": 10, "retries": 0}


def get_peak_megabytes(target: int) -> float:
    return resource.getrusage(target).ru_maxrss / 2**10


def main() -> None:
    records = yoked.import_records(
        DATASET_DIRECTORY / "bahrami2020" / "DataAllSubjectsRewards.csv",
        task="restless",
        columns={"payoffs": "reward_c1,reward_c2,reward_c3,reward_c4"},
    )
    first_players = records["player"].unique()[:300]
    options_by_name = {
        "first-300-hierarchical": {"hierarchical": True, "players": first_players},
        "all-singly": {},
        "all-hierarchical-short": {"hierarchical": True, "settings": SHORT_CHAINS},
    }
    for name in sys.argv[2:] or options_by_name:
        directory = get_output_directory() / name
        with measure_time() as timing:
            fits = yoked.fit(records, model="kalman+EDP", out=directory, **options_by_name[name])
        scores = fits.scores
        print(
            f"{name}: {scores['converged'].sum()} of {scores['waic'].count()} fits converged, "
            f"{scores['waic'].isna().sum()} skipped; "
            f"{timing.cpu_seconds:.0f} CPU s, {timing.wall_seconds:.0f} s wall time; "
            f"peak so far {get_peak_megabytes(resource.RUSAGE_SELF):.0f} MB, "
            f"and {get_peak_megabytes(resource.RUSAGE_CHILDREN):.0f} MB in a child; "
            f"attempts {scores['attempts'].value_counts().to_dict()}",
            flush=True,
        )


if __name__ == "__main__":
    main()
