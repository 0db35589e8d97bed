"""Finds the embedding model's files, and downloads them once. After a failure it leaves the network alone for a while."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from observer.base.errors import Refused
from observer.base.files import write_atomic

MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = ("config.json", "special_tokens_map.json", "tokenizer.json", "tokenizer_config.json", "onnx/model.onnx")
RETRY_AFTER = 3600  # seconds


def model_folder(models: Path, download: Callable[[], object], insist: bool) -> Path:
    """The folder of the embedding model, which is downloaded if need be.

    `download` fills `models` in the layout of the hub's cache. `insist` tries it even after a recent failure.
    """
    if found := _downloaded(models):
        return found
    failure = models / "download-failed"
    if insist or not _is_recent(failure):
        with suppress(Exception):  # the hub and its HTTP client each raise their own
            download()
        if found := _downloaded(models):
            return found
        write_atomic(failure, "")
    raise Refused(
        f"the model {MODEL} could not be downloaded, which is tried once an hour or with `--by meaning`; "
        "to work offline set `recall.model_folder` to a copy of it, or `recall.meaning: false`"
    )


def _downloaded(models: Path) -> Path | None:
    snapshots = sorted(models.glob(f"models--{MODEL.replace('/', '--')}/snapshots/*"))
    return next((folder for folder in snapshots if all((folder / name).is_file() for name in FILES)), None)


def _is_recent(failure: Path) -> bool:
    return failure.exists() and abs(time.time() - failure.stat().st_mtime) < RETRY_AFTER
