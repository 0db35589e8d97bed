"""GitHub Copilot CLI with a provider of the user's own, against the chat-completions API."""

from mock_api import KEY, Call, text_of
from programs.base import Program
from programs.chat_api import ChatApi


class CopilotApi(ChatApi):
    def kind(self, path, body):
        if "Please create a detailed summary" in text_of(body["messages"][-1]):
            return "summary"
        return "chat" if body.get("tools") else "side"


class Copilot(Program):
    name = "copilot"
    question = "Do you want to (run|allow)"
    api_class = CopilotApi
    keeps_prompts = True

    def configure(self):
        self.desk.env.update(
            COPILOT_OFFLINE="true",
            COPILOT_AUTO_UPDATE="false",
            COPILOT_MODEL="coder",
            COPILOT_PROVIDER_BASE_URL=f"{self.api.url}/v1",
            COPILOT_PROVIDER_API_KEY=KEY,
            COPILOT_PROVIDER_MAX_PROMPT_TOKENS="128000",
            COPILOT_PROVIDER_MAX_OUTPUT_TOKENS="8000",
        )
        self.desk.write(".copilot/settings.json", {"banner": "never"})
        self.desk.write(".copilot/config.json", {"trustedFolders": [str(self.desk.project)], "appTipShown": True})

    def idle(self):
        return self.desk.shows("/ commands") and not self.desk.shows(
            r"esc (interrupt|edit prompt)|history \(\d|Loading"
        )

    def compacted(self):
        return self.desk.shows("Compaction completed")

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run a command"})

    def mcp(self, tool, **arguments):
        return Call(f"tmbridge-{tool}", arguments)
