"""The names, dtypes and memory of imported columns."""

import pandas as pd
import pytest

import yoked


def test_imported_columns_are_writable_and_share_no_memory(import_text):
    text = "id,choice,reward,rt,onset,age,size\na,1,50,.5,1,20,.5\nb,4,60,.6,2,30,.7\n"
    records = import_text(text)
    for column_index, name in enumerate(records):
        other_columns = records.drop(columns=name).copy()
        records.iloc[0, column_index] = records.iloc[1, column_index]
        pd.testing.assert_frame_equal(records.drop(columns=name), other_columns)


def test_an_extra_column_has_one_dtype_in_all_conditions(import_text, tmp_path):
    text = "id,condition,choice,reward,code\na,x,4,50,7\na,y,4,50,7b\n"
    import_text(text, settings={"y:noise_sd": 5}, out=tmp_path / "out")
    assert yoked.load(tmp_path / "out")["code"].tolist() == ["7", "7b"]


@pytest.mark.parametrize(
    ("last_value", "expected_dtype"),
    [("-5", "int64"), ("", "float64"), ("5.0", "float64"), ("05", "str"), ("1" * 16, "str")],
)
def test_an_extra_column_is_numeric_unless_digits_would_be_lost(
    import_text, last_value, expected_dtype
):
    lines = [f"a,4,50,{value}\n" for value in [*range(3000), last_value]]
    assert import_text("id,choice,reward,line\n" + "".join(lines))["line"].dtype == expected_dtype


def test_extra_columns_are_renamed_on_a_collision(import_text):
    records = import_text("id,choice,reward,action,source_action\na,4,50,x,y\n")
    assert records.filter(like="action").iloc[0].tolist() == [3, "x", "y"]

    patches = pd.DataFrame({"id": ["a"], "leaveT": 9, "harvests": 70, "expected": 80, "patch": 90})
    settings = {"start_reward": [10], "travel_ticks": [5]}
    records = yoked.import_records(patches, task="patch", settings=settings)
    assert records[["source_harvests", "source_expected", "patch"]].iloc[0].tolist() == [70, 80, 90]
