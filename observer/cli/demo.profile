gemini
