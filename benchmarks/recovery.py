"""Recovery of kalman+EDP: with the paper's distributions, and under the default prior."""

from common import get_output_directory

import yoked
from yoked.replication.published import RECOVERY_TRUTH


def main() -> None:
    for priors, player_count, truth in (("paper", 100, RECOVERY_TRUTH), ("default", 500, {})):
        result = yoked.recover(
            model="kalman+EDP",
            players=player_count,
            truth=truth,
            priors=priors,
            out=get_output_directory() / priors,
        )
        print(priors, result.recovery.round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
