"""The replications of published studies, and their reports."""

import re

import pytest

import yoked

from helpers import get_shared_path


def test_normative_replication_marks_the_unconfirmed_claims(tmp_path, open_report):
    verdicts = yoked.replicate("normative", out=tmp_path)
    unconfirmed_claims = verdicts[verdicts["verdict"] != "holds"]
    assert unconfirmed_claims[["task", "verdict"]].to_numpy().tolist() == [
        ["Novelty bandit", "holds in part"],
        ["Restless bandit with two arms", "does not hold"],
        ["Restless bandit with two arms", "does not hold"],
        ["Beads", "holds in part"],
        ["Patch leaving", "does not hold"],
    ]
    match = re.search(r"leads of (.+), (.+), not", unconfirmed_claims["found"].iloc[1])
    assert [float(text) for text in match.groups()] == pytest.approx([4.29, 5.58], abs=0.03)
    assert open_report(tmp_path / "report.html").locator("img").count() == 6


@pytest.mark.slow
def test_quick_restless_replication_reproduces_the_human_results(tmp_path, open_report):
    verdicts = yoked.replicate(
        "restless", data=get_shared_path("datasets/tuzsus2024"), quick=True, out=tmp_path
    )
    human_verdicts = verdicts[verdicts["figure"].str.contains("(?:of|for|in) people")]
    assert len(human_verdicts) == 10
    assert not verdicts["ours"].str.startswith("–").any()
    mismatches = human_verdicts.loc[~human_verdicts["agrees"], "figure"]
    assert mismatches.str.contains("counts a miss").tolist() == [True]
    text = open_report(tmp_path / "report.html").inner_text("body")
    assert text.count("disagrees") == (~verdicts["agrees"]).sum()
