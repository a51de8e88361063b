"""The template, the validation and the texts of study files."""

import io
import re

import pandas as pd
import pytest

import yoked
from yoked.stimuli.protocol import TextPrompt
from yoked.stimuli.texts import Texts

from helpers import run_command, simulate_records
from scripted_renderer import ScriptedRenderer, press_space_or_first_key


def test_template_is_valid_and_runs_without_screen(tmp_path):
    study_path = tmp_path / "study.toml"
    output = run_command("study", study_path, "--new")
    assert re.search(
        r"cycle has 32 participants.*Session: about \d+ min.*ready to run", output, re.S
    )
    with pytest.raises(yoked.YokedError, match="never overwritten"):
        yoked.study(study_path, new=True)
    records = simulate_records(tmp_path / "pilot", None, config=study_path)
    assert records.groupby("task")["trial"].max().to_dict() == {"beads": 11, "restless": 99}
    with pytest.raises(yoked.YokedError, match="beads, restless; choose one with `task`"):
        yoked.fit(records, model="kalman", out=tmp_path)


def test_template_runs_on_the_screen_also_with_its_visits(tmp_path, monkeypatch):
    def respond(prompt, texts):
        if isinstance(prompt, TextPrompt):
            return "8"
        return press_space_or_first_key(prompt, texts) or prompt.options[0].key

    ScriptedRenderer(respond).install(monkeypatch)
    study_path = tmp_path / "study.toml"
    blocks = yoked.study(study_path, new=True)
    assert blocks["block"].tolist()[:4] == ["welcome", "consent", 1, "beads_intro"]
    yoked.run(config=study_path, player="human", id="01", out=tmp_path / "single")
    assert yoked.load(tmp_path / "single", "beads")["confidence"].notna().sum() == 12

    template = study_path.read_text(encoding="utf-8")
    study_text = re.sub(r"^# (\[visits]|conditions|visits)", r"\1", template, flags=re.MULTILINE)
    study_path.write_text(study_text, encoding="utf-8")
    output = run_command("study", study_path, "--participants", 2, "--csv")
    allocation = pd.read_csv(io.StringIO(output))
    assert allocation["condition"].tolist() == ["drug", "placebo", "placebo", "drug"]
    for visit in (1, 2):
        yoked.run(config=study_path, player="human", id="02", visit=visit, out=tmp_path / "visits")
    records = yoked.load(tmp_path / "visits", "restless")
    assert records.groupby("visit")["condition"].first().tolist() == ["placebo", "drug"]


@pytest.mark.parametrize(
    ("study_text", "message"),
    [
        ("[blocks.settings]\ntrails = 5", "did you mean 'trials'"),
        ("[blocks.settings]\ndeadline = 1,5", "not valid TOML.*decimal point"),
        ("[blocks.settings]\nkeys = ['a', 'a', 'b', 'c']", "4 different keys"),
        ("[scanner]\ntrigger = '4'", "trigger '4' is also a key"),
        ("[Payment]\nbase = 5", "did you mean 'payment'"),
        ("[payment]\nbase = '5,50'", "base=5,50"),
        ("[counterbalance]\norders = [[1, 2]]", "each order must list"),
        ("[texts]\ninstructions_restless = '$armz'", r"no \$armz"),
        ("[texts]\ntoo_sloww = 'Faster'", "did you mean 'too_slow'"),
        ("[[blocks]]\ntask = 'restless'\n[blocks.settings]\narms = 2", "give it a condition"),
    ],
)
def test_invalid_study_raises_without_window(study_text, message, tmp_path):
    study_path = tmp_path / "study.toml"
    study_path.write_text(f'[[blocks]]\ntask = "restless"\n{study_text}')
    with pytest.raises(yoked.YokedError, match=message):
        yoked.study(study_path)


def test_german_has_every_english_text_and_placeholder():
    german_templates = Texts("de", {}).templates
    for name, english_template in Texts("en", {}).templates.items():
        expected_placeholders = set(english_template.get_identifiers())
        assert set(german_templates[name].get_identifiers()) == expected_placeholders
