"""The screen of `tmbridge top`. Everything from an agent goes in as `Text`, so none of it is markup."""

from __future__ import annotations

import os
import subprocess
import time
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import DataTable, Footer, Input, Static

from observer.base.errors import Refused
from observer.base.files import read_if_there
from observer.base.paths import HANDSHAKE, agent_folder
from observer.base.tmux import Tmux, TmuxError
from observer.cli.status_page import headline, outlook
from observer.cli.status_table import style_of, table
from observer.cli.view import plain, view_of
from observer.config.schema import Config
from observer.operations.needs import is_blocked
from observer.operations.saying import say_as_person
from observer.operations.status import AgentReport, Report, by_urgency, current_report
from observer.redaction.masking import printable
from observer.sources.tmux.servers import attach_command, switch_to
from observer.state.records import seconds
from observer.store.capture_log import SCREEN
from observer.text.words import age
from triggers.kinds import EPISODE_KINDS

WIDE = 120  # columns from which two panels fit
WIDE_FOR_STRIP = 150  # and the strip of the last hour, beside the task
MARGINS = 4  # the table's padding and scroll bar
HOUR = 3600
SLOTS = 30
LONGEST_TIMELINE = 100
PANELS = ("handshake", "screen", "episodes")


class Reply(ModalScreen[str]):
    """Asks for the words to say to one agent, under what it has asked."""

    CSS = """
    Reply { align: center bottom; }
    Reply Static { padding: 0 1; background: $panel; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss('')", "cancel")]

    def __init__(self, agent: AgentReport) -> None:
        super().__init__()
        self._heading = plain(f"Reply to {agent.name}" + (f": {agent.question}" if agent.question else ""))

    def compose(self) -> ComposeResult:
        yield Static(Text(self._heading))
        yield Input(placeholder="Enter sends, Esc cancels")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)


class Dashboard(App[None]):
    """The live view of all agents: a table, with panels for the selected one."""

    ENABLE_COMMAND_PALETTE = False
    CSS = """
    #headline { padding: 0 1; text-style: bold; }
    DataTable { height: auto; max-height: 45%; }
    Horizontal { height: 1fr; }
    VerticalScroll { border: round $primary; width: 1fr; scrollbar-size-vertical: 1; }
    #screen Static { text-wrap: nowrap; text-overflow: clip; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(name[0], f"show('{name}')", name) for name in PANELS),
        Binding("enter", "jump", "to pane", priority=True),
        Binding("n", "next_waiting", "next need"),
        Binding("r", "reply", "reply"),
        Binding("tab", "focus_next", "scroll a panel"),
        Binding("q", "quit", "quit"),
    ]

    def __init__(self, home: str, config: Config) -> None:
        super().__init__()
        self._home = home
        self._config = config
        self._shown = "handshake"
        self._agents: list[AgentReport] = []

    def compose(self) -> ComposeResult:
        yield Static(id="headline")
        yield DataTable[Text](cursor_type="row")
        yield Horizontal(*(VerticalScroll(Static(), id=name) for name in PANELS))
        yield Footer()

    def on_mount(self) -> None:
        self.query_one("#screen", VerticalScroll).anchor()
        self._fetch()
        self.set_interval(1, self._fetch)

    @work(thread=True, exclusive=True)
    def _fetch(self) -> None:
        self.call_from_thread(self._show_report, current_report(self._home, deadline=1, config=self._config))

    def _show_report(self, report: Report) -> None:
        grid = self.query_one(DataTable)
        selected = self._selected()
        wide = self.size.width >= WIDE_FOR_STRIP
        warnings = [Text(f"\n{printable(str(warning))}", "red") for warning in report.warnings]
        self.query_one("#headline", Static).update(Text.assemble(headline(report), *warnings))
        self._agents = by_urgency(report)
        scrolled = grid.scroll_y
        header, rows = table(self._agents, self.size.width - MARGINS - (SLOTS + 2 if wide else 0))
        grid.clear(columns=True).add_columns(*header)
        if wide:
            grid.add_column("LAST HOUR")
        for agent, row in zip(self._agents, rows, strict=True):
            shown = [Text(cell, style_of(column, cell)) for column, cell in zip(header, row, strict=True)]
            if wide:
                shown.append(_strip(agent, time.time()))
            grid.add_row(*shown)
        grid.scroll_y = scrolled
        names = [agent.name for agent in self._agents]
        grid.move_cursor(row=names.index(selected.name) if selected and selected.name in names else 0, scroll=False)
        self._show_panels()

    def _selected(self) -> AgentReport | None:
        row = self.query_one(DataTable).cursor_row
        return self._agents[row] if row < len(self._agents) else None

    def on_data_table_row_highlighted(self) -> None:
        self._show_panels()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Switches the jump off while a reply is typed, since Enter then belongs to the reply."""
        return not (action == "jump" and isinstance(self.screen, Reply))

    def action_next_waiting(self) -> None:
        grid = self.query_one(DataTable)
        if rows := [row for row, agent in enumerate(self._agents) if is_blocked(agent.needs_operator)]:
            grid.move_cursor(row=next((row for row in rows if row > grid.cursor_row), rows[0]))
        else:
            self.notify("No agent waits for you.")

    def _selected_in_pane(self) -> AgentReport | None:
        """The selected agent if it runs in a pane. Otherwise the user is told why not."""
        agent = self._selected()
        if not agent or agent.state == "stopped":
            self.notify("No running agent is selected.", severity="warning")
        elif not agent.pane:
            self.notify("This agent runs outside tmux, so it has no pane.", severity="warning")
        else:
            return agent
        return None

    def action_reply(self) -> None:
        """Asks for a reply. The agent is fixed now, since the rows may move while the reply is typed."""
        agent = self._selected_in_pane()
        if agent and agent.state == "waiting":
            self.notify("A dialog is answered in its pane. Enter goes there.", severity="warning")
        elif agent:
            self.push_screen(Reply(agent), partial(self._send, agent.name))

    def _send(self, name: str, text: str | None) -> None:
        if text:
            self._say(name, text)

    @work(thread=True, group="say")
    def _say(self, name: str, text: str) -> None:
        try:
            self.notify(plain(f"Said to {say_as_person(self._home, self._config, name, text)}."), markup=False)
        except (Refused, TmuxError, OSError) as error:
            self.notify(plain(f"{name}: {error}"), severity="error", markup=False, timeout=15)

    def action_jump(self) -> None:
        agent = self._selected_in_pane()
        if agent and agent.socket and agent.pane:
            try:
                self._go_to(Tmux(agent.socket, self._config.tmux), agent.pane)
            except (TmuxError, OSError) as error:
                self.notify(printable(str(error)), severity="error", markup=False)

    def _go_to(self, tmux: Tmux, pane: str) -> None:
        """Shows a pane. From outside the agent's tmux server it attaches, and comes back on a detach."""
        own_socket = os.environ.get("TMUX", "").split(",")[0]
        if own_socket and os.path.realpath(own_socket) == os.path.realpath(tmux.socket):
            switch_to(tmux, pane)
            if "TMUX_PANE" not in os.environ:
                self.exit()  # a popup, which would cover the pane
            return
        with self.suspend():
            done = subprocess.run(attach_command(tmux, pane), env=os.environ | {"TMUX": ""}, stderr=subprocess.PIPE)
        if done.returncode:
            raise TmuxError(f"tmux said: {done.stderr.decode(errors='replace').strip()}")

    def action_show(self, panel: str) -> None:
        self._shown = panel
        self._show_panels()

    def _show_panels(self) -> None:
        agent = self._selected()
        visible = {self._shown}
        if self.size.width >= WIDE:
            visible |= {"screen" if self._shown == "handshake" else "handshake"}
        for name in PANELS:
            panel = self.query_one(f"#{name}", VerticalScroll)
            panel.display = name in visible
            panel.border_title = Text(f"{plain(agent.name)}: {name}" if agent and name != "episodes" else name)
            if panel.display:
                panel.query_one(Static).update(self._content(name, agent))

    def _content(self, panel: str, agent: AgentReport | None) -> Text:
        if panel == "episodes" or not agent:
            return _timeline(self._agents)
        path = os.path.join(agent_folder(self._home, agent.name), HANDSHAKE if panel == "handshake" else SCREEN)
        text = Text(printable((read_if_there(path) or b"nothing yet").decode(errors="replace")).rstrip())
        if panel == "screen":
            return text
        text.highlight_regex(r"(?m)^#+ .*", "bold cyan")
        view = view_of(agent, agent.episode, time.time())
        alerts = filter(None, [view.alert, *view.problems])
        busy = Text(f"{view.doing}\n" if agent.busy_in and not view.alert else "", "green")
        ahead = (Text(f"{line}\n", "yellow") for line in outlook(agent, time.time()))
        return Text.assemble(busy, *(Text(f"{alert}\n", "red") for alert in alerts), *ahead, text)


def _strip(agent: AgentReport, now: float) -> Text:
    """An agent's last hour as a row of marks, one for each slot of time."""
    slots = [("·", "dim")] * SLOTS
    for episode in agent.recent:
        began = seconds(episode.since)
        ended = seconds(episode.until) if episode.until else now
        first, last = (int((moment - now + HOUR) * SLOTS / HOUR) for moment in (began, ended))
        for slot in range(max(min(first, SLOTS - 1), 0), min(last + 1, SLOTS)):
            slots[slot] = EPISODE_KINDS[episode.kind].mark
    return Text.assemble(*slots)


def _timeline(agents: list[AgentReport]) -> Text:
    lines = []
    episodes = [(episode, agent.name) for agent in agents for episode in agent.recent]
    episodes.sort(key=lambda pair: pair[0].since)
    for episode, name in reversed(episodes[-LONGEST_TIMELINE:]):
        began = seconds(episode.since)
        lasted = age(seconds(episode.until) - began) if episode.until else "open"
        mark, style = EPISODE_KINDS[episode.kind].mark
        moment = time.strftime("%a %H:%M:%S ", time.localtime(began))
        lines.append(
            Text.assemble((moment, "dim"), (f"{mark} {episode.kind:<11}", style), f"{lasted:>7}  {printable(name)}")
        )
    return Text("\n").join(lines) if lines else Text("no episodes yet")
