"""The other tasks' models: fits of real data, and recovery from the default priors."""

import shlex

from common import DATASET_DIRECTORY, get_output_directory, measure_time, time_command

import yoked

REAL_DATA = [
    ("furl_beads", "draws.csv", "all"),
    ("gershman2016", "choices.csv", "delta,normative+P"),
    ("leheron2020", "leheron_trialbytrial.csv", "all"),
]
SIMULATED_TASKS_BY_MODEL = {
    "normative": ("bandit", "novelty", "beads", "sampling", "patch"),
    "threshold": ("beads", "sampling", "patch"),
}


def fit_dataset(dataset_name: str, file_name: str, models: str) -> None:
    directory = get_output_directory() / dataset_name
    if not (directory / "records").exists():
        path = DATASET_DIRECTORY / dataset_name / file_name
        options = shlex.split(yoked.datasets().set_index("name")["options"][dataset_name])
        time_command("import", path, *options, "--out", directory / "records")
    with measure_time() as timing:
        fits = yoked.fit(directory / "records", model=models, out=directory / "fits")
    error_counts = fits.scores["problem"].value_counts().to_dict()
    print(dataset_name, f"{timing.cpu_seconds:.0f} CPU s", error_counts)
    ranking = yoked.compare(fits, out=directory).models
    print(ranking[["group", "model", "waic", "unconverged"]].round().to_string(), flush=True)


def recover_parameters(task: str, model: str) -> None:
    result = yoked.recover(task, model=model, players=30, out=get_output_directory() / task / model)
    columns = ["model", "parameter", "players", "correlation", "coverage_90"]
    print(task, result.recovery[columns].round(2), sep="\n", flush=True)


def main() -> None:
    for dataset_name, file_name, models in REAL_DATA:
        fit_dataset(dataset_name, file_name, models)
    for model, tasks in SIMULATED_TASKS_BY_MODEL.items():
        for task in tasks:
            recover_parameters(task, model)


if __name__ == "__main__":
    main()
