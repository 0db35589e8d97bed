"""What every driver does."""

from mock_api import Reply


class Program:
    name: str  # its command, and its name in tmbridge
    api_class: type
    compact_command = "/compact"
    has_tools = True  # whether its model can run commands and use our MCP server unasked
    keeps_prompts = False  # whether its own compaction carries the user's messages over
    question = ""  # how it asks whether a command may run, if `connect` gives it a permission

    def __init__(self, desk):
        self.desk = desk
        self.api = self.api_class()
        desk.apis.append(self.api)
        self.configure()

    def configure(self):
        """Write the settings of a user who is past the first start, and point them at the mock."""
        raise NotImplementedError

    def idle(self):
        """Whether it waits for a prompt."""
        raise NotImplementedError

    def shell(self, command):
        """The `Call` with which its model runs a shell command."""
        raise NotImplementedError

    def mcp(self, tool, **arguments):
        """The `Call` with which its model uses a tool of our MCP server."""
        raise NotImplementedError

    def start(self):
        self.desk.say(self.name)
        self.wait_started()

    def wait_started(self):
        self.desk.until(self.idle, f"{self.name} to start", steady=1.5)

    def settle(self):
        self.desk.until(lambda: not self.api.script and self.idle(), "the end of the turn", steady=0.8)

    def turn(self, prompt, *replies):
        """Submit a prompt, have the model give these replies, and return the chat requests that were made."""
        before = len(self.api.received("chat"))
        self.api.script.extend(replies)
        self.desk.say(prompt)
        self.desk.until(lambda: self.api.received("chat")[before:], "a request")
        self.settle()
        return self.api.received("chat")[before:]

    def forbid_writing(self):
        """Set it up so that a command which no permission covers cannot write to the project unasked."""

    def attempt(self, command):
        """Have the model ask for a shell command, and say no if the program asks."""
        self.api.script.extend([Reply(call=self.shell(command)), Reply("Done.")])
        self.desk.say("Go on.")
        self.desk.until(lambda: not self.api.script or self.desk.shows(self.question), command, steady=0.5)
        if self.api.script:
            self.api.script.clear()
            self.desk.keys("Escape")
        self.desk.until(lambda: not self.desk.shows(self.question), "the question to go")
        self.settle()

    def clear(self):
        self.desk.say("/clear")
        self.wait_started()

    def compact(self):
        before = len(self.api.received("summary"))
        self.desk.say(self.compact_command)
        self.desk.until(lambda: self.api.received("summary")[before:], "a request for a summary")
        self.desk.until(self.compacted, "the end of the compaction")
        self.settle()

    def compacted(self):
        """Whether the screen says that the compaction is over."""
        raise NotImplementedError
