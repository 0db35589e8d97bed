"""Claude Code, against the Anthropic Messages API."""

import json
import re

from mock_api import KEY, SUMMARY, Call, MockApi, event, new_id, text_of
from programs.base import Program


class MessagesApi(MockApi):
    summary = f"<summary>\n{SUMMARY}\n</summary>"
    aside = json.dumps({"title": "Project work"})

    def kind(self, path, body):
        if path != "/v1/messages":
            return "side"
        prompts = [message for message in body["messages"] if message["role"] == "user"]
        if re.search(r"<summary> block|detailed summary of", text_of(prompts[-1:])):
            return "summary"
        return "chat" if body.get("tools") else "side"

    def encode(self, request, reply):
        if request.path.endswith("count_tokens"):
            return {"input_tokens": len(request.text) // 4}
        blocks = []  # each whole, as it starts, and the rest of it
        if reply.text:
            block = {"type": "text", "text": reply.text}
            blocks.append((block, {"text": ""}, {"type": "text_delta", "text": reply.text}))
        if call := reply.call:
            block = {"type": "tool_use", "id": new_id("toolu"), "name": call.name, "input": call.arguments}
            blocks.append(
                (block, {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)})
            )
        usage = {"input_tokens": reply.context, "output_tokens": 50}
        stop = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
        message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": request.body.get("model")}
        if not request.body.get("stream"):
            return {**message, **stop, "usage": usage, "content": [block for block, _, _ in blocks]}
        events = [event("message_start", message={**message, "usage": usage, "content": []})]
        for index, (block, empty, delta) in enumerate(blocks):
            events += [
                event("content_block_start", index=index, content_block=block | empty),
                event("content_block_delta", index=index, delta=delta),
                event("content_block_stop", index=index),
            ]
        return [*events, event("message_delta", delta=stop, usage=usage), event("message_stop")]


class Claude(Program):
    name = "claude"
    question = "Do you want to proceed"
    api_class = MessagesApi

    def configure(self):
        self.desk.env |= {
            "ANTHROPIC_BASE_URL": self.api.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_TMPDIR": self.desk.env["TMPDIR"],
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_INSTALLATION_CHECKS": "1",
        }
        onboarded = {
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,
            "hasSeenAutoDefaultNotice": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
            "projects": {str(self.desk.project): {"hasTrustDialogAccepted": True}},
        }
        self.desk.write(".claude.json", onboarded)
        self.desk.write(".claude/settings.json", {"permissions": {"defaultMode": "default"}})

    def use_subscription(self):
        del self.desk.env["ANTHROPIC_API_KEY"]  # a key would take precedence
        self.desk.env["CLAUDE_CODE_OAUTH_TOKEN"] = KEY

    def idle(self):
        try:
            pid = self.desk.processes()[0].pid
            return json.loads((self.desk.home / f".claude/sessions/{pid}.json").read_text()).get("status") == "idle"
        except (IndexError, OSError, ValueError):
            return False

    def compacted(self):
        return self.desk.shows("Compacted")

    def shell(self, command):
        return Call("Bash", {"command": command})

    def spawn(self, brief):
        return Call("Agent", {"description": "Survey", "prompt": brief, "subagent_type": "general-purpose"})

    def mcp(self, tool, **arguments):
        return Call(f"mcp__tmbridge__{tool}", arguments)
