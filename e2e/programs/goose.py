"""goose, against the chat-completions API."""

from mock_api import KEY, Call, text_of
from programs.base import Program
from programs.chat_api import ChatApi

CONFIG = """\
GOOSE_PROVIDER: openai
GOOSE_MODEL: coder
OPENAI_HOST: {url}
GOOSE_TELEMETRY_ENABLED: false
"""


class GooseApi(ChatApi):
    def kind(self, path, body):
        if body.get("tools"):
            return "chat"
        return "side" if "Generate a short title" in text_of(body["messages"]) else "summary"


class Goose(Program):
    name = "goose"
    api_class = GooseApi

    def configure(self):
        self.desk.env.update(OPENAI_API_KEY=KEY, GOOSE_DISABLE_KEYRING="1")
        self.desk.write(".config/goose/config.yaml", CONFIG.format(url=self.api.url))

    def idle(self):
        return self.desk.shows(r"> Enter to send.*\s*\Z")

    def compact(self):
        self.desk.say(self.compact_command)
        self.desk.until(lambda: self.desk.shows("◆  Are you sure"), "its question")
        self.desk.keys("Enter")
        self.desk.until(self.compacted, "the end of the compaction")
        self.settle()

    def compacted(self):
        return self.desk.shows("Compaction complete")

    def shell(self, command):
        return Call("shell", {"command": command})

    def mcp(self, tool, **arguments):
        return Call(f"tmbridge__{tool}", arguments)
