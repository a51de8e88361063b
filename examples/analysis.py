"""From a spreadsheet of restless bandit choices to a figure of fitted parameters.

    python examples/analysis.py choices.xlsx results

The spreadsheet needs columns for the participant, the choice and the reward. A group is optional.
"""

import sys
from pathlib import Path

import yoked

spreadsheet_path, output_directory = map(Path, sys.argv[1:])

records = yoked.import_records(spreadsheet_path, task="restless")
print(yoked.summary(records).groupby("group")["switch_rate"].describe())

fits = yoked.fit(records, model="kalman+EP", out=output_directory / "fits")
comparison = yoked.compare(fits)
print(comparison.groups.query("model != ''"))

figure = comparison.figures["parameters-kalman+EP"]
figure.suptitle(spreadsheet_path.stem)
figure.savefig(output_directory / "parameters.png", dpi=200)
