"""Qwen Code, against the chat-completions API."""

from mock_api import KEY, SUMMARY, Call, text_of
from programs.base import Program
from programs.chat_api import ChatApi


class QwenApi(ChatApi):
    summary = f"<state_snapshot>{SUMMARY}</state_snapshot>"

    def kind(self, path, body):
        if "<state_snapshot>" in text_of(body["messages"][-1]):
            return "summary"
        return "chat" if body.get("tools") else "side"


class Qwen(Program):
    name = "qwen"
    question = "Allow execution of|allow once"
    api_class = QwenApi
    compact_command = "/compress"

    def configure(self):
        self.desk.env |= {
            "OPENAI_BASE_URL": f"{self.api.url}/v1",
            "OPENAI_API_KEY": KEY,
            "QWEN_CODE_DISABLE_PRECONNECT": "1",
            "QWEN_DISABLE_AUTO_TITLE": "1",
        }
        settings = {
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "openai"}},
            "model": {"name": "coder"},
            "tools": {"approvalMode": "default"},
            # These make model calls of their own, which would use up the script.
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False, "enableAutoSkill": False},
            "ui": {"enableFollowupSuggestions": False},
        }
        self.desk.write(".qwen/settings.json", settings)

    def idle(self):
        return self.desk.shows("Type your message") and not self.desk.shows(r"esc to\s+cancel|Initializing")

    def compacted(self):
        return self.desk.shows("Chat history compressed")

    def shell(self, command):
        return Call("run_shell_command", {"command": command, "is_background": False})

    def mcp(self, tool, **arguments):
        return Call(f"mcp__tmbridge__{tool}", arguments)
