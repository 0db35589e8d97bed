# Pi. Only colour marks the speaker, so no row is the user's.
# An error counts above a rule that bears it out, since Pi alone can write there, or as the whole answer to a request.
name: pi
process: '(?:^|/)pi$|/pi-coding-agent/dist/(?:bundle/)?cli\.js$'
other_commands: [auth, config, install, list, mcp, remove, uninstall, update, --export, --list-models, -h, --help, -v,
  --version]
signature: '──\n[~/].*\n.*(?:\d%|\?)/[\d.]+[kM]\b|──\n↑[\d.]+[kM]? ↓\d'
launch:
  providers: [ANTHROPIC, OPENAI, GEMINI, GOOGLE, OPENROUTER, DASHSCOPE, DEEPSEEK, MISTRAL, GROQ, XAI]
  resume: [--session, '{id}']
  drop: [-c, --continue, -r, --resume, --session, --session-id, --fork]
  one_off: [-p, --print, --mode]
  switches: [-c, --continue, -r, --resume, -p, --print, --no-session, -nt, --no-tools, -nbt, --no-builtin-tools, -ne,
    --no-extensions, --no-mcp, -ns, --no-skills, -np, --no-prompt-templates, --no-themes, -nc, --no-context-files,
    --verbose, -a, --approve, -na, --no-approve, --offline]
  lists: [-xt]  # one flag, and no cluster
layout:
  # The box starts under its upper rule, which is read as a status row. A menu may stand between it and the footer.
  # An extension may draw a footer of its own, so any few last rows will do for one.
  input: '(?<=──\n)(?P<text>(?:(?!.*─{5}).*\n){1,60}?).*─{5}.*\n(?=(?:(?!.*─{5}).*\n){0,14}?[~/].*\n\S|(?:(?!.*─{5}).*\n){1,8}\Z)'
  dialog: '^─{10}.*\n(?:(?!──).*\n){1,40}? .*enter (?:select|submit) .*cancel.*\n+─{10}.*\n(?:(?!──).*\n){0,8}\Z'
  busy: '^[⠀-⣿] |^(?:\S )?Working\b|\besc(?:ape)? to interrupt\)'
  viewer: '↓ Jump to latest message'
  farewell: '^To resume this session:\s+pi .*\n(?:.*\n){0,3}\Z'
  killed: '\A.*Killed.*\n[^─\n].*─{5}$'
  banner_on_clear: false
# Prompts and tool calls are padded with a blank row, so two blank rows mean that the speaker has changed.
blocks:
  - {role: status, start: '── (?=[⠀-⣿] |(?:\S )?Working\b)'}
  - {role: status, start: '(?<=\n\n) ?(?=(?:[⠀-⣿] .*|(?:\S )?Working(?:\.\.\.|…)|\S .*\besc(?:ape)? to interrupt\))\n(?:(?: .*)?\n){0,12}─{10})'}
  - {role: chrome, start: '──'}
  - {role: notice, start: '(?<=\n\n) (?=(?:Auto-c|Error: C)ompaction failed: .*\n(?: .*\n)*\n+─{10})', more: ' '}
  - {role: banner, start: ' (?=▀▀█ +v\d|pi v\d)', more: ' ', paragraphs: true, after: [top]}
  - {role: notice, start: '(?<=\n\n) (?=✓ New session started\n\n)', after: [top, banner]}
  - {role: status, start: '(?<=\n\n) (?=Error: .*\n(?: .*\n)*\n+(?:── .| [⠀-⣿]) (?:Retrying \(|Context overflow detected))', more: ' '}
  - {role: status, start: '(?<=\n\n) (?=Context overflow recovery failed.*\n(?: .*\n)*\n+─{10})', more: ' '}
  # A prompt has two blank rows under it, and a reply that is about an error goes on in words of its own.
  - {role: notice, start: '(?<=\n\n\n) (?=Error: (?!\d{3} (?:is|was|means|comes|came)\b|.*\bI[ ''’]).*\n(?: .*\n)*(?: If this looks like a pi bug.*\n(?: .*\n)?\n*)?\n─{10})', more: ' '}
  - {role: tool, start: '(?<=\n\n\n) (?=\$ \S)', until: ' (?:Took|Elapsed) \d|──', wraps: never}
  - {role: tool, start: '(?<=\n\n\n) (?=(?:read|write|edit|ls) \S+$|(?:grep|find) .* in \S+)', more: ' ', paragraphs: true, wraps: never}
  - {role: chrome, start: ' (?:(?:Took|Elapsed) \d|\[[A-Za-z]+\]$|Compacted from [\d,]+ tokens|Warning: |Steering: |Follow-up: |↳ )', more: ' '}
  - {role: chrome, start: ' (?:Reloaded keybindings|Resumed session$|Session compacted \d|Switched to \S+(?: \(thinking.*)?$|Model: \S+$|Thinking level: |Logged in to |Saved API key for |Tool output: )', more: ' '}
  - {role: prompt, start: '(?<=\n\n\n) (?=\S)', more: ' ', paragraphs: true, after: [prose, turn_end, banner, notice]}
  # An error is no work, so it must not end an episode.
  - {role: turn_end, start: '(?<=\n\n) (?=Error: |Operation aborted|If this looks like a pi bug|[\w -]{0,30}(?:recovery|ompaction) (?:failed|cancelled))', more: ' '}
  # Code that a tool shows has double blank rows too.
  - {role: prose, start: '(?<=\n\n\n) (?!(?:async )?def |class |if __name__|[@#\s]|\w+ = )', more: ' ', paragraphs: true}
  - {role: prose, start: '(?<=\n\n) (?=[A-Z][a-z]* )', more: ' ', paragraphs: true, after: [top]}
  - {role: prose, start: '(?<=\n\n) (?=\S)', more: ' ', paragraphs: true, after: [turn_end]}
actions:
  edit: '\A(?:write|edit) (?P<path>\S+)'
  read: '\Aread (?P<path>[^\s:]+)'
  run: '\A\$ (?P<command>.+)'
  failed: '^ ?(?:Command exited with code [1-9]|Could not find (?:the exact text|edits))'
rules:
  - {id: compacting, kind: compaction, in: [status], match: '^[⠀-⣿] (?:Context overflow detected|Auto-compacting|Compacting context)'}
  - {id: compaction-failed, kind: compaction, in: [notice], match: '^(?:Auto-c|Error: C)ompaction failed: ', outcome: failed}
  - {id: new-session, kind: reset, in: [notice], match: '^✓ New session started'}
  - {id: recovery-failed, kind: ceiling, match: '^Context overflow recovery failed'}
  - {id: api-error, kind: api_error, in: [notice], match: '^Error: '}
  - {id: retried, kind: api_error, in: [status], match: '^Error: '}
  # With `(auto)` Pi compacts by itself near the top, so that reading is left out.
  - {id: gauge, kind: ceiling, in: [footer], match: '(?<![\d.])(?P<used>[1-8]?\d|\d+(?!\S+ \(auto))\.\d%/[\d.]+[kM]', used_at_least: 90}
  - {id: dialog, kind: waiting, in: [dialog], match: '\w[^?]{0,40}'}
