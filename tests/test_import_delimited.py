"""Parsing delimited text: long files, quoted cells and encodings."""

import numpy as np
import pandas as pd
import pyarrow.csv
import pytest

import yoked


def test_quoted_line_breaks_are_preserved_in_a_long_file(import_text):
    note = "as if rows\n" + "b,4,50,x\n" * 200 + "b,4,50,end"
    text = "id,choice,reward,note\n" + "a,4,60,x\n" * 100 + f'a,1,50,"{note}"\n' * 3000
    assert import_text(text)["note"].tolist() == ["x"] * 100 + [note] * 3000


def test_separators_in_quoted_html_do_not_affect_the_layout(import_text):
    html = '<div style="a;b">\n  pick one, now\n</div>'
    frame = pd.DataFrame({"id": "a", "stimulus": html, "choice": [4, 1] * 20, "reward": 50})
    assert import_text(frame.to_csv(index=False))["stimulus"].tolist() == [html] * 40


def test_invalid_utf8_at_the_end_of_a_long_file_is_rejected(tmp_path):
    path = tmp_path / "study.csv"
    path.write_bytes(b"id,choice,reward\n" + b"a,4,50\n" * 200_000 + "Zoë,1,50\n".encode("cp1252"))
    with pytest.raises(yoked.YokedError, match="not UTF-8"):
        yoked.import_records(path, task="restless")


def test_a_long_shuffled_file_with_decimal_commas_is_read_exactly(import_text, tmp_path):
    rng = np.random.default_rng(0)
    player_count = 1000
    trial_count = 300
    row_count = player_count * trial_count
    frame = pd.DataFrame(
        {
            "id": np.repeat([f"p{index:03}" for index in range(player_count)], trial_count),
            "trial": np.tile(np.arange(trial_count), player_count),
            "choice": rng.integers(1, 5, row_count),
            "reward": rng.integers(1, 101, row_count),
            "rt": rng.gamma(5, 0.1, row_count),
        }
    )
    text = frame.sample(frac=1, random_state=0).to_csv(index=False, sep=";", decimal=",")
    import_text(text, out=tmp_path / "out")
    records = yoked.load(tmp_path / "out").astype({"player": str})
    records = records.sort_values("player", kind="stable")
    actual_values = records[["player", "trial", "action", "reward", "response_time"]].to_numpy()
    expected_values = frame.assign(choice=frame["choice"] - 1).to_numpy()
    assert (actual_values == expected_values).all()


def test_arrow_receives_no_python_callback(import_text, monkeypatch):
    """Arrow's threads can deadlock on a callback when the interpreter shuts down."""
    handlers = []
    read_csv = pyarrow.csv.read_csv

    def record_handler(source, read_options, parse_options, convert_options):
        handlers.append(parse_options.invalid_row_handler)
        return read_csv(source, read_options, parse_options, convert_options)

    monkeypatch.setattr(pyarrow.csv, "read_csv", record_handler)
    records = import_text('id,choice,reward,note\na,1,40,"x\n \ny"\n \n,\na,4,60,é\na,2,50,\n')
    assert records["note"].fillna("").tolist() == ["x\n \ny", "é", ""]
    assert set(handlers) == {None}
