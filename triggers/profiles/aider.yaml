# aider. Nothing is marked but the prompt, so a row's speaker follows from what stands above it.
name: aider
process: '(?:^|/)(?:aider|\.aider-(?:un)?wrapped_*)$'
other_commands: [--list-models, --models, -h, --help, --version]
variables: [AIDER_CHAT_HISTORY_FILE, AIDER_READ]
signature: '^Aider v\d|^Tokens: [\d.]+k? sent, .* received'
launch:
  providers: [ANTHROPIC, OPENAI, GEMINI, GOOGLE, OPENROUTER, DASHSCOPE, DEEPSEEK, MISTRAL, GROQ, XAI]
  resume: [--restore-chat-history]
  drop: [-m, --message, --msg, -f, --message-file, --restore-chat-history]
  one_off: [-m, --message, --msg, -f, --message-file, --commit, --lint, --test, --apply, --apply-clipboard-edits, --exit,
    --show-repo-map, --show-prompts, --just-check-update, --upgrade, --update, --install-main-branch, --shell-completions]
  switches: [--restore-chat-history]
  words: paths
layout:
  input: '^─{10,}(?: .+ ─+)?\n(?:[^─\n].*\n){0,30}?(?:[a-z-]+(?: multi)?)?>(?P<text>(?: .*)?(?:\n(?:[a-z-]+(?: multi)?)?>.*)*)\n\Z'
  input_hides: when_busy
  banner_on_clear: false
  # The terminal wraps a question at any character.
  dialog: '^(?:.{30,}\n)?.*\(\n?Y\n?\)[^\[]{6,80}\[[YesNo\n]{2,4}\]\n?: ?\w{0,3}\n\Z'
  farewell: '^(?:[a-z-]+)?> /(?:exit|quit)\n+.*[$#%] ?.*\n\Z'
  killed: 'Killed\n.*[$#%] ?\n\Z'
blocks:
  - {role: banner, start: '(?=Aider v\d)', until: '─{10,}'}
  # The rule and the list of files that stand before each prompt.
  - {role: chrome, start: '─{10,}(?: .+ ─+)?$', until: '(?:[a-z-]+(?: multi)?)?>(?: |$)|Aider v\d'}
  - {role: command, start: '(?:[a-z-]+(?: multi)?)?> (?=/(?!ask |code |architect )|!)', more: '(?:[a-z-]+(?: multi)?)?> ?', wraps: anywhere}
  - {role: user, start: '(?:[a-z-]+(?: multi)?)?> (?<![^\n]\n\n> )(?:/(?:ask|code|architect) )?', more: '(?:[a-z-]+(?: multi)?)?> ?', wraps: anywhere}
  - {role: status, start: '[ █░]+(?=Waiting for |Updating repo map|Generating commit)'}
  - {role: notice, start: '(?=All (?:files dropped and )?chat history cleared)', after: [command]}
  - {role: notice, start: '(?=.*(?:\n.*)?\(Y\)es/\(N\)o.*(?:\n.*)?\[(?:Yes|No)\]:)(?=.*\(Y\)|.{40,}\n.{0,30}\[(?:Yes|No)\]:)', more: '(?=.{0,40}\[(?:Yes|No)\]:)'}
  - {role: output, start: '', after: [command, output], paragraphs: true, wraps: never}
  - {role: notice, start: '[ █░]*(?=litellm\.\w*(?:Error|Timeout)|Empty response received from LLM)', more: '(?![ █░]*(?:litellm\.|Waiting for|Retrying in|─))', after: [user, notice, turn_end, tool, status], wraps: anywhere}
  - {role: notice, start: '(?=Retrying in [\d.]+ seconds)', after: [notice]}
  - {role: notice, start: '(?=Your estimated chat context of\s.*(?:\n.*){0,4}\nTo reduce the chat context:)', until: 'Try to proceed', after: [user, notice, turn_end]}
  - {role: notice, start: '(?=Model\s\S+\s+has\s+hit\s+a\s+token\s+limit!)', until: 'Open URL|─{10,}', after: [user, notice, turn_end]}
  - {role: notice, start: '(?=Starting to summarize chat history)', after: [turn_end, tool, banner]}
  - {role: turn_end, start: '(?=Tokens: [\d.]+k? sent)', more: '(?=Cost:|\S*\$|(?:message|session)\b)'}
  - {role: tool, start: '(?=Applied edit to |Commit [0-9a-f]{7} )', wraps: never}
  - {role: chrome, start: '\S+\n+(?=<{7} (?:SEARCH|ORIGINAL))|<{7}', until: '>{7}|Tokens: \d|─{10,}'}
  - {role: chrome, start: '>{7}|You can use /undo|\^C|Killed$'}
  - {role: output, start: '', after: [tool, turn_end], paragraphs: true, wraps: never}
  - {role: agent, start: '', after: [user, notice, agent, status], paragraphs: true}
actions:
  edit: '\AApplied edit to (?P<path>.+)'
  edits_follow_reply: true
  commit: '\ACommit (?P<sha>[0-9a-f]{7}) (?P<subject>.+)'
rules:
  - {id: cleared, kind: reset, in: [notice], match: '^All (?:files dropped and )?chat history cleared'}
  - {id: summarising, kind: compaction, in: [notice], match: '^Starting to summarize chat history', outcome: done}
  - {id: context-warning, kind: ceiling, in: [notice], match: '^Your estimated chat context of'}
  # With no output at all, the API has refused the input, however low aider's own count is.
  - {id: overflow, kind: ceiling, in: [notice], match: '^Model .*has hit a token limit.*(?:exhausted context window|Output tokens: ~0 )'}
  - {id: api-error, kind: api_error, in: [notice], match: '^litellm\.\w*(?:Error|Timeout)|^Empty response received'}
  - {id: question, kind: waiting, in: [dialog], match: '[^.?]*\? ?\( ?Y|\( ?Y ?\)'}
