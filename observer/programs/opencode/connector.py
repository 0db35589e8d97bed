"""OpenCode. A plugin asks our hook once for each loss of context, and adds the answer to the system prompt."""

from __future__ import annotations

import json
import os

from observer.base.paths import xdg
from observer.delivery.settings.connector import Connector, Setting, command_words, config_folder, own_file, server_in

_PLUGIN = """\
import { execFile } from "node:child_process"

const [program, ...words] = COMMAND

const runHook = (payload) =>
  new Promise((resolve) => {
    const child = execFile(program, words, { timeout: 10000 }, (error, text) => resolve(error ? "" : text))
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload))
  }).catch(() => "")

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


def _file(*names: str) -> str:
    folder = config_folder("OPENCODE_CONFIG_DIR", os.path.join(xdg("XDG_CONFIG_HOME", "~/.config"), "opencode"))
    return os.path.join(folder, *names)


def _settings() -> list[Setting]:
    plugin = _PLUGIN.replace("COMMAND", json.dumps(command_words("hook")))
    return [own_file(_file("plugins", "tmbridge.js"), "//", "opencode", plugin)]


def _mcp() -> list[Setting]:
    return [server_in(_file("opencode.json"), "mcp", {"type": "local", "command": command_words("mcp")})]


# It needs no permission: by default it runs commands without asking.
CONNECTOR = Connector("opencode", _settings, "a plugin", mcp=_mcp)
