"""A helper that puts memories into a vault, for tests that need many."""

import time

from observer.memory.vault.memory import compose
from observer.memory.vault.writing import writing


def add(home, *texts, **fields):
    with writing(str(home)) as vault:
        return [
            path for path, _ in vault.add([compose(text, time.time(), time.time() + 9e6, fields) for text in texts])
        ]
