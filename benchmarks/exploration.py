"""The effect of the discount, the noise and the training walks on directed exploration."""

from common import get_output_directory

import yoked

VARIED_SETTINGS = {"discount": "0.5,0.95", "noise": "0.5,0", "walks": "reflected,task"}
FIXED_SETTINGS = {"updates": 1500, "gae": 0.5}


def estimate_phi(player: str, name: str) -> float:
    """Return the median estimate of phi over six generated walks."""
    directory = get_output_directory() / "simulations" / name
    if not (directory / "records").exists():
        yoked.run("restless", player=player, episodes=6, seed=1, out=directory / "records")
    fits = yoked.fit(directory / "records", model="kalman+EDP", out=directory / "fits", jobs=1)
    return fits.parameters.query("parameter == 'phi'")["median"].median()


def estimate_variant_phi(variant: str, seed: int) -> float:
    directory_name = variant.replace(", ", "+").replace("=", "-")
    path = get_output_directory() / "networks" / directory_name / f"fast-{seed:02}.safetensors"
    return estimate_phi(f"rnn:{path}", directory_name + path.stem)


def main() -> None:
    table = yoked.sweep(
        out=get_output_directory(), vary=VARIED_SETTINGS, settings=FIXED_SETTINGS, episodes=500
    )
    table["phi"] = list(map(estimate_variant_phi, table["variant"], table["seed"], strict=True))
    variants = table.groupby(list(VARIED_SETTINGS), sort=False)
    print(variants[["regret", "phi"]].agg(["mean", "min", "max"]).round(2).to_string())
    for player in ("rnn:explorer", "rnn"):
        print(f"{player}: median phi {estimate_phi(player, player.replace(':', '-')):.2f}")


if __name__ == "__main__":
    main()
