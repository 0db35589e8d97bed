"""Pi, against the chat-completions API."""

from mock_api import KEY, Call
from programs.base import Program
from programs.chat_api import ChatApi


class PiApi(ChatApi):
    def kind(self, path, body):
        return "chat" if body.get("tools") else "summary"


class Pi(Program):
    name = "pi"
    api_class = PiApi

    def configure(self):
        self.desk.env.update(PI_OFFLINE="1", PI_SKIP_VERSION_CHECK="1", PI_TELEMETRY="0")
        model = {"id": "coder", "contextWindow": 128_000, "maxTokens": 8_000}
        provider = {"baseUrl": f"{self.api.url}/v1", "api": "openai-completions", "apiKey": KEY, "models": [model]}
        self.desk.write(".pi/agent/models.json", {"providers": {"mock": provider}})
        # By default a compaction keeps the last 20,000 tokens, which is more than a test says.
        settings = {"defaultProvider": "mock", "defaultModel": "coder", "compaction": {"keepRecentTokens": 20}}
        self.desk.write(".pi/agent/settings.json", settings)

    def idle(self):
        return self.desk.shows(r"/128k .*coder") and not self.desk.shows("── [⠀-⣿] ")

    def compacted(self):
        return self.desk.shows("Compacted from")

    def shell(self, command):
        return Call("bash", {"command": command})

    def mcp(self, tool, **arguments):
        return Call(f"mcp__tmbridge__{tool}", arguments)
