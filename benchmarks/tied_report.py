"""`yoked compare` on 1,000 players of four bead sequences, whose measures are heavily tied."""

from common import get_output_directory, time_command

import yoked

SHORT_CHAINS = {"warmup": 30, "draws": 20, "retries": 0}


def main() -> None:
    directory = get_output_directory()
    path = yoked.run(
        "beads",
        player="model:threshold",
        episodes=1000,
        seed=0,
        settings={"trials": 4},
        out=directory,
    )
    records = yoked.load(path)
    for group_count in (2, 8):
        records["group"] = (records["player"].cat.codes % group_count).astype(str)
        fits_directory = directory / f"fits-{group_count}"
        yoked.fit(records, model="threshold", settings=SHORT_CHAINS, out=fits_directory)
        timing = time_command(
            "compare", fits_directory, "--out", directory / f"report-{group_count}"
        )
        print(f"{group_count} groups: {timing.cpu_seconds:.1f} CPU seconds")


if __name__ == "__main__":
    main()
