"""Pi. An extension asks our hook once for each loss of context, and puts the answer ahead of the conversation."""

from __future__ import annotations

import json
import os

from observer.delivery.settings.connector import (
    RULES_OPTION,
    Connector,
    Setting,
    command_words,
    config_folder,
    mcp_command,
    own_file,
    server_in,
)

# `context` runs before every request, so it also reaches the one that follows a compaction in the middle of a turn.
_EXTENSION = """\
import { execFile } from "node:child_process"

const [program, ...words] = %(command)s

const runHook = (ctx, source, ...options) =>
  new Promise((resolve) => {
    const session = ctx.sessionManager
    const payload = { session_id: session.getSessionId(), transcript_path: session.getSessionFile(), cwd: ctx.cwd, source }
    const child = execFile(program, [...words, ...options], { timeout: 10000 }, (error, text) => resolve(error ? "" : text))
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload))
  }).catch(() => "")

export default function (pi) {
  let source = "startup"
  let warmStart
  const contextLost = (cause) => {
    source = cause
    warmStart = undefined
  }
  pi.on("session_start", (event) => contextLost(event.reason === "new" ? "clear" : "startup"))
  pi.on("session_compact", () => contextLost("compact"))
  pi.on("session_tree", () => contextLost("startup"))
  pi.on("context", async (event, ctx) => {
    warmStart ??= runHook(ctx, source)
    const text = await warmStart
    if (text) return { messages: [{ role: "user", content: [{ type: "text", text }], timestamp: 0 }, ...event.messages] }
  })
  pi.on("before_agent_start", async (_event, ctx) => {
    // A warm start that is still to come holds every rule.
    const content = warmStart && (await runHook(ctx, "", %(rules)s))
    if (content) return { message: { customType: "tmbridge", content, display: false } }
  })
}
"""


def _file(*names: str) -> str:
    return os.path.join(config_folder("PI_CODING_AGENT_DIR", "~/.pi/agent"), *names)


def _settings() -> list[Setting]:
    code = _EXTENSION % {"command": json.dumps(command_words("hook")), "rules": json.dumps(RULES_OPTION)}
    return [own_file(_file("extensions", "tmbridge.ts"), "//", "pi", code)]


def _mcp() -> list[Setting]:
    return [server_in(_file("mcp.json"), "mcpServers", {**mcp_command(), "exposure": "direct"})]


# It needs no permission: it runs commands without asking.
CONNECTOR = Connector("pi", _settings, "an extension", mcp=_mcp)
