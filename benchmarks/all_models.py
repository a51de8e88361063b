"""The 21 models on 31 people and 90 published runs: WAIC against the reference, and CPU time."""

import pandas as pd
from common import (
    SHARED_DIRECTORY,
    get_output_directory,
    import_human_records,
    import_network_records,
    measure_time,
)

import yoked


def main() -> None:
    output_directory = get_output_directory()
    reference = pd.read_csv(SHARED_DIRECTORY / "reference" / "summed_waic.csv", index_col="model")
    records = yoked.load([import_human_records(), import_network_records()])
    yoked.fit(records, model="all", players="1", out=output_directory / "compiled", jobs=1)

    results = {}
    for model in reference.index:
        with measure_time() as timing:
            fits = yoked.fit(records, model=model, priors="paper", out=output_directory / model)
        waic = fits.scores.groupby("group")["waic"].sum()
        results[model] = {
            **waic,
            "error_percent": 100 * (waic / reference.loc[model] - 1).abs().max(),
            "unconverged": (~fits.scores["converged"]).sum(),
            "cpu_seconds": timing.cpu_seconds,
        }
        print(model, results[model], flush=True)

    table = pd.DataFrame.from_dict(results, orient="index")
    table["relative_time"] = table["cpu_seconds"] / table["cpu_seconds"]["kalman+EDP"]
    print(table.round(2).to_string())
    print("Best:", table[["chakroun", "rnn"]].idxmin().to_dict())


if __name__ == "__main__":
    main()
