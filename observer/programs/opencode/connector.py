"""OpenCode. A plugin asks our hook once for each loss of context, and adds the answer to the system prompt."""

from __future__ import annotations

import json
import os

from observer.base.paths import xdg
from observer.delivery.settings.connector import (
    RULES_OPTION,
    Connector,
    Setting,
    command_words,
    config_folder,
    own_file,
    server_in,
)

_RUN_HOOK = """\
import { execFile } from "node:child_process"

const [program, ...words] = COMMAND

const runHook = (payload) =>
  new Promise((resolve) => {
    const child = execFile(program, words, { timeout: 10000 }, (error, text) => resolve(error ? "" : text))
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload))
  }).catch(() => "")

"""
_PLUGIN = """\
export const MemoryBridge = async ({ client, directory }) => {
  const warmStarts = new Map()
  const warmStart = async (id) => {
    const session = await client.session.get({ path: { id } }).catch(() => null)
    return session?.data?.parentID ? "" : runHook({ session_id: id, cwd: directory })
  }
  return {
    event: async ({ event }) => {
      if (event.type === "session.compacted") warmStarts.delete(event.properties.sessionID)
    },
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!sessionID || output.system[0]?.startsWith("You are a title generator")) return
      if (!warmStarts.has(sessionID)) warmStarts.set(sessionID, warmStart(sessionID))
      const text = await warmStarts.get(sessionID)
      if (text) output.system.push(text)
    },
  }
}
"""
# A session's first request, and its first after a compaction, get every rule with the warm start.
_RULES_PLUGIN = """\
export const MemoryBridgeRules = async ({ client, directory }) => {
  const news = new Map()
  return {
    event: async ({ event }) => {
      if (event.type === "session.compacted") news.delete(event.properties.sessionID)
    },
    "chat.message": async ({ sessionID: id }) => {
      if (!news.has(id)) return
      const session = await client.session.get({ path: { id } }).catch(() => null)
      if (!session?.data?.parentID) news.get(id)?.push(await runHook({ session_id: id, cwd: directory }))
    },
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!sessionID || output.system[0]?.startsWith("You are a title generator")) return
      if (!news.has(sessionID)) news.set(sessionID, [])
      output.system.push(...news.get(sessionID).filter(Boolean))
    },
  }
}
"""


def _file(*names: str) -> str:
    folder = config_folder("OPENCODE_CONFIG_DIR", os.path.join(xdg("XDG_CONFIG_HOME", "~/.config"), "opencode"))
    return os.path.join(folder, *names)


def _plugin(name: str, code: str, *options: str) -> Setting:
    run_hook = _RUN_HOOK.replace("COMMAND", json.dumps([*command_words("hook"), *options]))
    return own_file(_file("plugins", name), "//", "opencode", run_hook + code)


def _settings() -> list[Setting]:
    return [_plugin("tmbridge.js", _PLUGIN), _plugin("tmbridge-rules.js", _RULES_PLUGIN, RULES_OPTION)]


def _mcp() -> list[Setting]:
    return [server_in(_file("opencode.json"), "mcp", {"type": "local", "command": command_words("mcp")})]


# It needs no permission: by default it runs commands without asking.
CONNECTOR = Connector("opencode", _settings, "a plugin", mcp=_mcp)
