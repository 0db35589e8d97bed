"""How often `recall` has the right memory among its first five, and how long a word search over a large ledger takes."""

import csv
import itertools
import random
import statistics
import time
from pathlib import Path

from measuring import scratch_world, table

from observer.config.schema import Config
from observer.memory.namespaces import Scope
from observer.memory.recall.search import recall
from observer.memory.vault.memory import compose
from observer.memory.vault.writing import writing
from observer.state.records import Data, Fact, Row, stamp
from observer.writer.agent_store import AgentStore

MEMORIES, ROWS, ROUNDS = 1000, 100_000, 9
with Path(__file__).with_name("recall_questions.tsv").open(encoding="utf-8") as file:
    PAIRS = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
# The other memories are made from these, so they share the questions' subjects and words, and answer none of them.
PARTS = """billing service, login page, search index, mobile app, admin panel, payment gateway, email sender, image pipeline,
report builder, staging database, production cluster, test suite, build server, public API, job queue, cache layer,
order history, customer portal, webhook receiver, translation tool, backup script, release checklist, audit log,
pricing page, support inbox, data warehouse, upload form, session store, alerting rules, design system"""
REMARKS = """was last reorganised in spring, has its own folder in the repository, needs a README before anyone else works on it,
has three open tickets about wording, was demonstrated to the sales team, is described in a diagram on the wiki,
still has a temporary name in the code, had a memory leak that is fixed now, gets a short review every quarter,
is missing from the architecture overview, was first written during a hack week, prints a harmless warning at start-up,
has a dashboard that few people open, should be mentioned in the next newsletter, has an unused configuration option,
was slow for a day after the office move, keeps its sample data in a spreadsheet, has a flaky link in its documentation,
is on the list for a security review, uses more disk space than we expected, was renamed twice last year,
has error messages that need clearer wording, is a good first task for a new colleague, has no open bugs this month,
shows the old logo in one place, was discussed at the planning meeting, depends on a script that nobody has read,
has a change waiting for approval, came up in a customer interview, is cheaper to run than we estimated"""


def other_memories():
    parts, remarks = ([" ".join(each.split()) for each in text.split(",")] for text in (PARTS, REMARKS))
    return [f"The {part} {remark}." for part, remark in itertools.product(parts, remarks)]


def quality():
    """A `near` question keeps a key word of its memory. A `far` one was written to share none."""
    texts = [pair["memory"] for pair in PAIRS] + random.Random(1).sample(other_memories(), MEMORIES - len(PAIRS))
    random.Random(2).shuffle(texts)
    with scratch_world() as world:
        with writing(str(world.home)) as vault:
            vault.add([compose(text, time.time(), time.time() + 9e6, {}) for text in texts])
        scope, rows = Scope.of(str(world.home), Config(), "cto", "/shop"), []
        for mode in ("words", "meaning", "both"):
            near, far = (
                statistics.mean(
                    pair["memory"] in [hit.text for hit in recall(scope, pair[sort], 5, mode).hits] for pair in PAIRS
                )
                for sort in ("near", "far")
            )
            rows.append([mode, *(f"{share:.2f}" for share in (near, far, (near + far) / 2))])
    table(["recall@5 by", f"{len(PAIRS)} near", f"{len(PAIRS)} far", "All"], rows)


def speed():
    chance, texts = random.Random(3), [pair["memory"] for pair in PAIRS] + other_memories()
    with scratch_world() as world, scratch_world() as empty:
        store, began = AgentStore(str(world.home), "cto"), time.time() - ROWS
        for number in range(ROWS):
            fact = Fact(
                str(number % 20), "done", f"{chance.choice(texts)} Step {number}.", began + number, "agent", "screen"
            )
            store.journal.record(Row(timestamp=stamp(fact.at), event=fact.text, project="/shop", data=Data(add=[fact])))
            if number % 1000 == 999:
                store.flush(time.time())

        def timed(where, *words):
            start = time.perf_counter()
            printed = where.run(*words)
            assert where is empty or "ledger: cto" in printed
            return 1000 * (time.perf_counter() - start)

        search = "recall", "--by", "words", "--agent", "cto"
        building = timed(world, *search, "cents")
        rounds = [
            (timed(empty, "--version"), timed(empty, *search, "cents"), timed(world, *search, query))
            for query in chance.sample(texts, ROUNDS)
        ]
    version, start_up, searching = map(statistics.median, zip(*rounds, strict=True))
    table(
        ["`--version` ms", "`recall` with nothing stored, ms", "Over 100,000 rows, ms", "Ratio", "First search, s"],
        [
            [
                f"{version:.0f}",
                f"{start_up:.0f}",
                f"{searching:.0f}",
                f"{searching / start_up:.2f}",
                f"{building / 1000:.1f}",
            ]
        ],
    )


if __name__ == "__main__":
    quality()
    speed()
