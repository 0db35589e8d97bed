"""Gemini CLI, against the Gemini API."""

import json

from mock_api import KEY, SUMMARY, Call, MockApi, data, text_of
from programs.base import Program


class GeminiApi(MockApi):
    summary = f"<state_snapshot>\n<overall_goal>{SUMMARY}</overall_goal>\n</state_snapshot>"
    # One answer that suits each form of its question about which model to use.
    aside = json.dumps({"reasoning": "-", "model_choice": "pro", "complexity_reasoning": "-", "complexity_score": 95})

    def kind(self, path, body):
        if path.endswith(":streamGenerateContent"):
            return "chat"
        return "summary" if "<state_snapshot>" in text_of(body.get("systemInstruction")) else "side"

    def encode(self, request, reply):
        if request.path.endswith(":countTokens"):
            return {"totalTokens": len(request.text) // 4}
        parts = [{"text": reply.text}] if reply.text else []
        if call := reply.call:
            parts.append({"functionCall": {"name": call.name, "args": call.arguments}, "thoughtSignature": "bW9jaw=="})
        response = {
            "candidates": [{"content": {"role": "model", "parts": parts}, "index": 0, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 60_000, "candidatesTokenCount": 50, "totalTokenCount": 60_050},
        }
        return [data(response)] if request.kind == "chat" else response


class Gemini(Program):
    name = "gemini"
    question = "Allow execution of|Allow once"
    api_class = GeminiApi
    compact_command = "/compress"

    def configure(self):
        self.desk.env |= {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": self.api.url}
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "tools": {"useRipgrep": False},
        }
        self.desk.write(".gemini/settings.json", settings)
        self.desk.write(".gemini/trustedFolders.json", {str(self.desk.project): "TRUST_FOLDER"})

    def idle(self):
        return "Ready" in self.desk.fact("pane_title") and self.desk.shows("Type your message")

    def compacted(self):
        return self.desk.shows("Chat history compressed")

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def mcp(self, tool, **arguments):
        return Call(f"mcp_tmbridge_{tool}", arguments)
