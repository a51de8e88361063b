"""Output files that a command may rewrite, without replacing any other file.

A hidden manifest next to a command's main file lists the hash of each file that it wrote. A file
of the user or of another command, or one that has been edited since, is thus never replaced.
"""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from yoked.core.errors import YokedError
from yoked.core.files import check_format_header, compute_hash, make_format_header, write_atomically
from yoked.data.exporting.spreadsheet import format_csv
from yoked.data.exporting.unlisted_outputs import is_unlisted_output


def encode_csv(table: pd.DataFrame) -> bytes:
    return format_csv(table).encode()


def write_output(path: Path, command: str, content: bytes, parameter: str = "out") -> None:
    """Write the only output file of `command`, which its argument `parameter` names."""
    Outputs(path, command, parameter).write_files({path.name: content})


class Outputs:
    """The files that `command` writes: `main_path`, and others under its directory.

    All methods identify a file by its POSIX path relative to that directory.
    """

    def __init__(self, main_path: Path, command: str, parameter: str = "out") -> None:
        self._parameter = parameter
        self._main_path = main_path
        self._directory = main_path.parent
        self._manifest_path = main_path.with_name(f".{main_path.name}.manifest")
        self._command = command
        self._hashes: dict[str, list[str]] = {}
        if self.has_manifest:
            manifest = _read_manifest(self._manifest_path)
            if manifest["command"] == command:
                self._hashes = manifest["hashes"]

    @property
    def has_manifest(self) -> bool:
        return self._manifest_path.exists()

    def write_files(self, contents: Mapping[str, bytes], omitted: Collection[str] = ()) -> None:
        """Write all files or none, and remove those of an earlier call that this one lacks.

        Parameters
        ----------
        contents
            The content of each file.
        omitted
            The keys of `contents` that are not to be written, such as empty tables.
        """
        new_contents = {name: content for name, content in contents.items() if name not in omitted}
        self.raise_if_occupied(new_contents)
        new_hashes = {name: [compute_hash(content)] for name, content in new_contents.items()}
        candidates = {**dict.fromkeys(self._list_previous_outputs(), b""), **contents}
        old_hashes = self._hash_replaceable_files(candidates)

        # While files are replaced, the manifest lists both versions, in case of an interrupt.
        interim_hashes = {
            name: new_hashes.get(name, []) + old_hashes.get(name, [])
            for name in new_hashes | old_hashes
        }
        self._write_manifest(interim_hashes)
        for name, content in new_contents.items():
            with write_atomically(self._directory / name) as temporary_path:
                temporary_path.write_bytes(content)
        for name in old_hashes.keys() - new_contents.keys():
            (self._directory / name).unlink()
        self._write_manifest(new_hashes)

    def adopt_files(self, expected_contents: Mapping[str, bytes]) -> None:
        """Write a first manifest, of the existing files that match `expected_contents`."""
        self._write_manifest(self._hash_replaceable_files(expected_contents))

    def raise_if_occupied(self, contents: Mapping[str, bytes]) -> None:
        """Raise if writing `contents` would replace a file that is not an unedited output."""
        for name, content in contents.items():
            path = self._directory / name
            if not path.exists() or self._is_replaceable(name, content):
                continue
            if name in self._hashes:
                reason = f"was changed after `yoked {self._command}` wrote it"
            else:
                reason = f"already exists and is not an output of `yoked {self._command}`"
            raise YokedError(
                f"{path} {reason}, so it is never overwritten; move it, or give another "
                f"`{self._parameter}`",
                parameter=self._parameter,
            )

    def _hash_replaceable_files(self, new_contents: Mapping[str, bytes]) -> dict[str, list[str]]:
        """Return the manifest entries of the existing files that `new_contents` may replace."""
        return {
            name: [compute_hash((self._directory / name).read_bytes())]
            for name, content in new_contents.items()
            if self._is_replaceable(name, content)
        }

    def _is_replaceable(self, name: str, new_content: bytes) -> bool:
        path = self._directory / name
        if not path.is_file():
            return False
        if self.has_manifest:
            return compute_hash(path.read_bytes()) in self._hashes.get(name, [])
        return is_unlisted_output(path, new_content, self._main_path)

    def _list_previous_outputs(self) -> list[str]:
        """Return the tables and figures that an earlier call may have written."""
        paths = [*self._directory.glob("*.csv"), *self._directory.glob("figures/*.svg")]
        names = [path.relative_to(self._directory).as_posix() for path in paths]
        if self.has_manifest:
            return [name for name in names if name in self._hashes]
        has_figures = self._main_path.suffix == ".html"
        return [name for name in names if has_figures and name.endswith(".svg")]

    def _write_manifest(self, hashes: dict[str, list[str]]) -> None:
        self._hashes = hashes
        manifest = {**make_format_header("manifest"), "command": self._command, "hashes": hashes}
        with write_atomically(self._manifest_path) as temporary_path:
            temporary_path.write_text(json.dumps(manifest))


def _read_manifest(path: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
    except ValueError:
        raise YokedError(f"{path} is damaged; give another `out`", parameter="out") from None
    check_format_header(manifest, "manifest", path)
    return manifest
