"""Which subagents a lead has not heard back from."""

from __future__ import annotations

from observer.state.fact_kinds import FACT_KINDS
from observer.state.records import Capsule, Fact

REPORT_LEAD = 1.0  # seconds by which a report may reach the lead before the subagent's last row is written


def unreported(capsule: Capsule) -> list[Fact]:
    """Those that work or have returned, in the session of the user's latest message."""
    reports, prompt = capsule.of("report"), capsule.newest("prompt")
    reported_at = {report.key: report.at + REPORT_LEAD for report in reports}
    # The report of one that returned before this may have made room for newer ones.
    horizon = reports[0].at if len(reports) >= FACT_KINDS["report"].cap else 0
    return [
        child
        for child in capsule.of("child")
        if child.tag != "over"
        and child.at > max(reported_at.get(child.key, 0), horizon if child.tag == "returned" else 0)
        and (not prompt or child.session == prompt.session or child.at > prompt.at)
    ]
