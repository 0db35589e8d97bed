"""Codex CLI, against the OpenAI Responses API."""

import json
import re

from mock_api import KEY, Call, MockApi, event, new_id, text_of
from programs.base import Program

CONFIG = """\
model = "gpt-6-sol"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
allow_login_shell = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
apps = false
plugins = false
remote_plugin = false
daemon_updates = false
in_app_updates = false
api_key_model_discovery = false

[model_providers.mock]
name = "Mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"

[projects."{project}"]
trust_level = "trusted"
"""
REVIEW = "Hooks need review"


class ResponsesApi(MockApi):
    aside = json.dumps({"title": "Project work"})

    def kind(self, path, body):
        if (body.get("text") or {}).get("format"):
            return "side"
        return "summary" if "CONTEXT CHECKPOINT COMPACTION" in text_of(body["input"][-1:]) else "chat"

    def encode(self, request, reply):
        items = []
        if reply.text:
            message = {"type": "message", "id": new_id("msg"), "role": "assistant"}
            phase = "commentary" if reply.call else "final_answer"
            items.append({**message, "phase": phase, "content": [{"type": "output_text", "text": reply.text}]})
        if (call := reply.call) and call.name == "spawn_agent":
            ids = {"id": new_id("fc"), "call_id": new_id("call"), "namespace": "collaboration"}
            items.append({"type": "function_call", **ids, "name": call.name, "arguments": json.dumps(call.arguments)})
        elif call:  # the model reaches every tool through one whose input is JavaScript
            code = f"text(await tools.{call.name}({json.dumps(call.arguments)}));"
            ids = {"id": new_id("ctc"), "call_id": new_id("call")}
            items.append({"type": "custom_tool_call", **ids, "name": "exec", "input": code})
        response = {"id": new_id("resp")}
        usage = {"input_tokens": reply.context, "output_tokens": 50, "total_tokens": reply.context + 50}
        return [
            event("response.created", response=response),
            *(event("response.output_item.done", item=item) for item in items),
            event("response.completed", response={**response, "usage": usage}),
        ]


class Codex(Program):
    name = "codex"
    question = "Would you like to run"
    api_class = ResponsesApi
    keeps_prompts = True

    def configure(self):
        self.desk.env["MOCK_API_KEY"] = KEY
        self.desk.write(".codex/config.toml", CONFIG.format(url=self.api.url, project=self.desk.project))
        self.desk.write(".codex/app-server-daemon/settings.json", {"updater": {"autoUpdateEnabled": False}})

    def forbid_writing(self):
        settings = (self.desk.home / ".codex/config.toml").read_text()
        self.desk.write(".codex/config.toml", f'sandbox_mode = "read-only"\n{settings}')

    def wait_started(self):
        """Answer the review of new hooks, if it comes, with "Trust all and continue"."""
        self.desk.until(lambda: self.desk.shows(REVIEW) or self.idle(), "codex to start", steady=1.5)
        if self.desk.shows(REVIEW):
            self.desk.keys("Down")
            self.desk.until(lambda: self.desk.shows(r"› \S* ?Trust all"), "the choice to move")
            self.desk.keys("Enter")
            super().wait_started()

    def trust_hooks(self):
        """Start it once, as a user does before leaving it as a fallback."""
        self.start()
        self.desk.kill()

    def idle(self):
        busy = re.search(r"^[\u2800-\u28ff]|Action Required", self.desk.fact("pane_title"))
        # The input box is drawn before there is a thread behind it; the model's name comes after.
        return not busy and self.desk.shows(r"(?is)Ask Codex to do anything.*gpt-\d")

    def compacted(self):
        return self.desk.shows("Context compacted")

    def shell(self, command):
        return Call("exec_command", {"cmd": command})

    def spawn(self, brief):
        return Call("spawn_agent", {"task_name": "survey", "message": brief, "fork_turns": "none"})

    def mcp(self, tool, **arguments):
        return Call(f"mcp__tmbridge__{tool}", arguments)
