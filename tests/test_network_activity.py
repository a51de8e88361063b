"""The analysis of networks' hidden activity."""

import numpy as np
import pytest

import yoked

from helpers import get_shared_path, simulate_records


def test_published_activity_gives_the_published_statistics(published_networks):
    array_path = get_shared_path("datasets/tuzsus2024/rnn_hidden.npz")
    result = yoked.activity(published_networks, array=array_path)
    assert result.results["value"].tolist() == pytest.approx([0.733, 0.966, -0.802], abs=0.01)
    accuracies = result.decoding[["stay", "switch"]].to_numpy()[[1, -1]].ravel()
    assert accuracies == pytest.approx([0.908, 0.243, 0.995, 0.703], abs=0.01)


def test_choices_are_decodable_from_recorded_activity_but_not_from_noise(tmp_path, open_report):
    settings = {"activity": True, "trials": 100}
    records = simulate_records(tmp_path, "restless", "rnn:explorer", episodes=20, settings=settings)
    held_out_accuracy = yoked.activity(tmp_path, out=tmp_path).decoding["all"][0]
    noise = np.random.default_rng(0).normal(size=(20, 100, 32))
    noise_accuracy = yoked.activity(records, array=noise).decoding["all"][0]
    assert noise_accuracy < 0.5 < 0.8 < held_out_accuracy
    assert open_report(tmp_path / "activity.html").locator("img").count() == 3
    with pytest.raises(yoked.YokedError, match="2,000 decisions"):
        yoked.activity(records, array=noise[:2])
