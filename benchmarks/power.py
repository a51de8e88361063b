"""`yoked power` against brute force, in which every study is simulated and fitted separately."""

import tempfile

import numpy as np
from common import get_output_directory
from scipy import stats

import yoked

GROUP_SIZE = 6
STUDY_COUNT = 100
RHO_MEAN = 8
RHO_SD = 3
EFFECT = 5
SETTINGS = {"trials": 100, "beta": 0.175}


def estimate_power_by_brute_force() -> float:
    rng = np.random.default_rng(1)
    paths = []
    with tempfile.TemporaryDirectory() as directory:
        for player_index in range(STUDY_COUNT * 2 * GROUP_SIZE):
            group_index = player_index // GROUP_SIZE % 2
            rho = rng.normal(RHO_MEAN + EFFECT * group_index, RHO_SD)
            path = yoked.run(
                "restless",
                player="model:kalman+P",
                id=str(player_index),
                seed=player_index,
                settings={**SETTINGS, "rho": rho},
                out=directory,
            )
            paths.append(path)
        fits = yoked.fit(
            paths, model="kalman+P", settings={"beta": 0.175}, out=get_output_directory() / "brute"
        )
    medians = fits.parameters.set_index("player")["median"].reindex(fits.scores["player"])
    estimates = medians.to_numpy().reshape(STUDY_COUNT, 2, GROUP_SIZE)
    tests = stats.ttest_ind(estimates[:, 0], estimates[:, 1], axis=1, nan_policy="omit")
    return (tests.pvalue < 0.05).mean()


def main() -> None:
    for effect in (0, EFFECT):
        result = yoked.power(
            "restless",
            model="kalman+P",
            effect={"rho": effect},
            truth={"rho": f"normal({RHO_MEAN},{RHO_SD})"},
            people=[GROUP_SIZE, 20, 80],
            settings=SETTINGS,
            out=get_output_directory() / "power",
        )
        print(f"An effect of {effect}:", result.power.round(3), sep="\n", flush=True)
    power = estimate_power_by_brute_force()
    standard_error = np.sqrt(power * (1 - power) / STUDY_COUNT)
    print(f"Brute force, {STUDY_COUNT} studies: {power:.3f} ± {standard_error:.3f}")


if __name__ == "__main__":
    main()
