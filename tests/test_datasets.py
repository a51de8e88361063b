"""Downloading the public data sets."""

import functools
import hashlib
import http.server
import threading

import pytest

import yoked
from yoked.data import datasets

from helpers import get_shared_path, run_command


@pytest.fixture
def mirror_url(tmp_path, monkeypatch):
    """The URL of a local HTTP server for the directory ``tmp_path / "mirror"``."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_downloads_are_verified_and_cached(mirror_url, tmp_path, monkeypatch):
    remote_path = tmp_path / "mirror/lab/study/abc/data.csv"
    remote_path.parent.mkdir(parents=True)
    remote_path.write_bytes(b"choices")
    checksums = {"data.csv": hashlib.sha256(b"choices").hexdigest()}
    dataset = datasets.Dataset("", "", "", "lab/study/abc", checksums)
    monkeypatch.setitem(datasets.DATASETS, "mock", dataset)
    monkeypatch.setenv("YOKED_DATA", str(tmp_path / "cache"))
    cache_path = tmp_path / "cache/mock/data.csv"

    assert yoked.download("mock", mirror=mirror_url) == [cache_path]
    remote_path.write_bytes(b"changed")
    assert yoked.download("mock", mirror=mirror_url)[0].read_bytes() == b"choices"
    cache_path.write_bytes(b"edited")
    with pytest.raises(yoked.YokedError, match="never overwritten"):
        yoked.download("mock", mirror=mirror_url)
    cache_path.unlink()
    with pytest.raises(yoked.YokedError, match="checksum"):
        yoked.download("mock", mirror=mirror_url)
    with pytest.raises(yoked.YokedError, match="cannot download"):
        yoked.download("gershman2019", mirror=mirror_url)


def test_checksums_match_the_published_files():
    for dataset_name, dataset in datasets.DATASETS.items():
        for repository_path, checksum in dataset.files.items():
            file_name = repository_path.rpartition("/")[2]
            content = get_shared_path(f"datasets/{dataset_name}/{file_name}").read_bytes()
            assert hashlib.sha256(content).hexdigest() == checksum
    assert run_command("datasets").count("Credit: ") == 9
