"""Public data sets: their citations, import options and download locations."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
lazy import pooch

from yoked.core.cache import get_cache_directory
from yoked.core.errors import YokedError, make_unknown_name_error

GITHUB_URL = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Dataset:
    content: str
    """A one-line description."""
    credit: str
    """The publications or authors to cite."""
    options: str
    """The options of `yoked import` for the file of choices."""
    source: str
    """`OWNER/REPOSITORY/COMMIT` on GitHub if there are `files`, or else where to obtain it."""
    files: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file, by path in the repository. The file of choices is first."""


DATASETS = {
    "tuzsus2024": Dataset(
        "Restless bandit: 31 + 23 people, and the three walks",
        "Chakroun et al. 2020; Wiehler et al. 2021; walks by Daw et al. 2006; Tuzsus et al. 2024",
        "--task restless --column player=vp --column group=study "
        "--column payoffs=reward_b1,reward_b2,reward_b3,reward_b4",
        "deniztu/p1_generalization/237ebff450120e0ced6a774e932d3b81d4aa7da1",
        {
            "data/human_raw_data/data_chakroun_wiehler.csv": (
                "60707608629d0078aa8b56aff0089539ca1d3f7f04ba803ddd2a6a4230963b49"
            ),
            "classes/bandits/Daw2006_payoffs1.csv": (
                "a947aaeac8d5332c70bdbca53771392456d86f0db5b73d54b122db08194b0547"
            ),
            "classes/bandits/Daw2006_payoffs2.csv": (
                "64a351a13945695ca374a270a8013c8c12db2e66e828946d22c87418b9fb9270"
            ),
            "classes/bandits/Daw2006_payoffs3.csv": (
                "d2eefd0933b856cbc5fcf1897d70e471125273d5d7e7d37c33ba1598f308fe94"
            ),
        },
    ),
    "bahrami2020": Dataset(
        "Restless bandit: 965 online players",
        "Bahrami and Navajas 2020",
        "--task restless --column payoffs=reward_c1,reward_c2,reward_c3,reward_c4",
        "osf.io/f3t2a",
    ),
    "gershman2016": Dataset(
        "Two Bernoulli arms: 166 people, blocks of 25 trials",
        "Gershman 2016",
        "--task bandit --column means=prob_1,prob_2",
        "Gershman's RL-models repository, as MATLAB files",
    ),
    "gershman2019": Dataset(
        "Two Gaussian arms, safe or risky: blocks of 10 trials",
        "Gershman 2019",
        "--task bandit --set preset=gershman2019 --column means=mu1,mu2 --column safe=cond",
        "sjgershm/exploration_uncertainty/7a3c63e0deefd1d210a76d655c0dee6e2566fde7",
        {"data.csv": "5b1c73d0e6221b0568533903e245ad9c9ae072d2aa19e302deef95d77999178c"},
    ),
    "wilson2014": Dataset(
        "Horizon task: 31 people, 320 games each",
        "Wilson et al. 2014, as released by Binz and Schulz (no licence stated)",
        "--task horizon",
        "marcelbinz/CENTaUR/c765028d40191967cd7bfc7eab37e58cefbdf847",
        {
            "HorizonTask/data/exp1.csv": (
                "3e22bb89557cfe324ddb605abfe17b05a590ce6d646d1a94a178099a99cb5e33"
            )
        },
    ),
    "fitzgerald2017": Dataset(
        "Reversal learning: 79 people, 128 trials each",
        "FitzGerald et al. 2017 (CC0)",
        "--task reversal --column choice=condchosen --column best=truecond "
        "--column miss_if_empty=chose_old",
        "OpenNeuro ds000222, as the files sub-*/beh/*_task-reversal_events.tsv",
    ),
    "furl_beads": Dataset(
        "Beads: 136 sessions of 25 sequences",
        "Nicholas Furl's lab",
        "--task beads --set preset=furl70",
        "Nicholas Furl's lab, as MATLAB files",
    ),
    "leheron2020": Dataset(
        "Patch leaving in continuous time: 39 people",
        "Le Heron et al. 2020 (repository: MIT licence)",
        "--task patch --column condition=env "
        "--set 1:preset=leheron-rich --set 2:preset=leheron-poor",
        "Humphries-Lab/Foraging-variability/785e7606af4bf0400b218aec39f3a44c589d11be",
        {
            "data/experiment_data/leheron/leheron_trialbytrial.csv": (
                "10e3b813e94ed7a70a2ee072759d27b6b48691a37395f4b1aff61f064dac7c6c"
            )
        },
    ),
    "hbayesdm": Dataset(
        "Example files of two and four arms",
        "hBayesDM (GPL-3)",
        "--task restless, or for two arms --task bandit --set loss=-1",
        "the hBayesDM package",
    ),
}


def datasets() -> pd.DataFrame:
    """List the public data sets that yoked can import, one per row."""
    return pd.DataFrame(
        {
            "name": name,
            "content": dataset.content,
            "credit": dataset.credit,
            "options": dataset.options,
            "source": dataset.source,
            "downloads": bool(dataset.files),
        }
        for name, dataset in DATASETS.items()
    )


def download(name: str, *, mirror: str = GITHUB_URL) -> list[Path]:
    """Download the files of a public data set, unless they are cached.

    The environment variable `YOKED_DATA` overrides the cache directory.

    Parameters
    ----------
    name
        One of the names that `datasets` lists.
    mirror
        The base URL to use in place of GitHub's.

    Returns
    -------
    list of Path
        The local files. The file of choices is first.
    """
    if name not in DATASETS:
        raise make_unknown_name_error("data set", name, DATASETS)
    dataset = DATASETS[name]
    if not dataset.files:
        raise YokedError(f"{name} cannot be downloaded from here; get it from {dataset.source}")
    directory = Path(os.environ.get("YOKED_DATA") or get_cache_directory() / "datasets") / name
    local_paths = []
    for repository_path, checksum in dataset.files.items():
        local_path = directory / Path(repository_path).name
        url = f"{mirror.rstrip('/')}/{dataset.source}/{repository_path}"
        _download_file(url, checksum, local_path)
        local_paths.append(local_path)
    return local_paths


def _download_file(url: str, checksum: str, path: Path) -> None:
    """Download `url` to `path`, unless `path` already has the SHA-256 `checksum`."""
    if path.exists() and pooch.file_hash(path) != checksum:
        raise YokedError(
            f"{path} does not have the published checksum and is never overwritten; move it "
            "to download the file again"
        )
    try:
        pooch.retrieve(url, checksum, path.name, path.parent, progressbar=sys.stderr.isatty())
    except ValueError:
        raise YokedError(f"{url} does not have the published checksum") from None
    except OSError as error:
        raise YokedError(
            f"cannot download {url} ({type(error).__name__}); check the connection, or save "
            f"that file as {path}"
        ) from None
