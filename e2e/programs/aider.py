"""aider, against the chat-completions API. Its model has no tools."""

from mock_api import KEY, Reply, text_of
from programs.base import Program
from programs.chat_api import ChatApi

CONFIG = """\
model: openai/coder
edit-format: diff
openai-api-base: {url}/v1
openai-api-key: {key}
file: [README.md]
check-update: false
analytics-disable: true
show-release-notes: false
"""
EDIT = "README.md\n```\n<<<<<<< SEARCH\n=======\nMore to come.\n>>>>>>> REPLACE\n```\n"


class AiderApi(ChatApi):
    def kind(self, path, body):
        system = text_of(body["messages"][0])
        if "*Briefly* summarize" in system:
            return "summary"
        return "side" if "Git commit messages" in system else "chat"


class Aider(Program):
    name = "aider"
    has_tools = False
    api_class = AiderApi
    compact_command = "/chat-mode udiff"

    def configure(self):
        # With the model described locally, it does not download its table of models.
        self.desk.env["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
        model = {"max_input_tokens": 128_000, "max_output_tokens": 4096, "litellm_provider": "openai", "mode": "chat"}
        self.desk.write(".aider.model.metadata.json", {"openai/coder": model})
        self.desk.write(".aider.conf.yml", CONFIG.format(url=self.api.url, key=KEY))

    def idle(self):
        return self.desk.shows(r"(?m)^\w*> *\n\s*\Z")

    def compact(self):
        """It has no command for this, but a change of edit format summarises the chat up to the last edit."""
        self.turn("Continue.", Reply(EDIT))
        super().compact()

    def compacted(self):
        return self.desk.shows("udiff>")
