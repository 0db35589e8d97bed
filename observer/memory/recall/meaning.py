"""Search by meaning, with all-MiniLM-L6-v2. Only `recall` loads this: the model takes a second and 250 MB."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from huggingface_hub import snapshot_download

from observer.base.errors import Refused
from observer.base.paths import models_folder
from observer.memory.recall.cache import Cache, Progress
from observer.memory.recall.model_files import FILES, MODEL, model_folder

DIMENSIONS = 384
BATCH = 32
LONGEST = 1000
MOST_OBSERVED = 2000  # for each agent, the newest; memories and notes all count


def _download() -> None:
    """Downloads the model. fastembed would do so too, but it retries for 12 s and logs each failure."""
    snapshot_download(MODEL, cache_dir=models_folder(), allow_patterns=list(FILES))


@cache
def _model(folder: str) -> Any:
    if not any(known["model"] == MODEL for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), DIMENSIONS)
    try:
        return TextEmbedding(MODEL, cache_dir=models_folder(), specific_model_path=os.path.expanduser(folder))
    except Exception as error:  # the hub, the runtime and the tokenizer each raise their own
        fix = "set `recall.model_folder` to a copy of it, or `recall.meaning: false`"
        raise Refused(f"the model {MODEL} could not be loaded ({str(error)[:160]}); {fix}") from None


def similarities(
    index: Cache, query: str, namespaces: Sequence[str], folder: str | None, progress: Progress, insist: bool
) -> dict[int, float]:
    """The cosine between the query and each document, by its id."""
    listing = "SELECT id, digest, text FROM documents WHERE namespace = ? AND lasting = ? ORDER BY at DESC LIMIT ?"
    database = index.database
    documents = [
        row
        for namespace in namespaces
        for lasting, most in ((True, -1), (False, MOST_OBSERVED))
        for row in database.execute(listing, [namespace, lasting, most])
    ]
    if not documents:
        return {}
    model = _model(folder or str(model_folder(Path(models_folder()), _download, insist)))
    vectors = dict(database.execute("SELECT digest, vector FROM vectors"))
    missing = sorted({(len(text), key, text[:LONGEST]) for _, key, text in documents if key not in vectors})
    for start in range(0, len(missing), BATCH):
        progress("embedding", start, len(missing))
        _, keys, texts = zip(*missing[start : start + BATCH], strict=True)
        made = {key: vector.astype("float32").tobytes() for key, vector in zip(keys, model.embed(texts), strict=True)}
        database.executemany("REPLACE INTO vectors VALUES (?, ?)", made.items())
        vectors |= made
    if missing:
        progress("embedding", len(missing), len(missing))
    matrix = numpy.frombuffer(b"".join(vectors[key] for _, key, _ in documents), "float32").reshape(-1, DIMENSIONS)
    cosines = matrix @ next(iter(model.embed([query])))
    return dict(zip((number for number, _, _ in documents), cosines.tolist(), strict=True))
