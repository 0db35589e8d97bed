# Qwen Code. Each block starts with a mark in column 2, and several marks carry U+FE0E.
name: qwen
process: '(?:^|/)(?:qwen|\.qwen-(?:un)?wrapped_*)$|/qwen-code/(?:dist/|lib/)?(?:cli|cli-entry|index)\.js$'
other_commands: [auth, board, channel, extensions, hook, hooks, mcp, review, sandbox, serve, sessions, update, --acp,
  --experimental-acp, -l, --list-extensions, -h, --help, -v, --version]
variables: [QWEN_SANDBOX, QWEN_CODE_SIMPLE, QWEN_CODE_SAFE_MODE]
signature: '>_ Qwen Code \(v\d|^─{10,}\n[>*!] .*\n─{10,}\n  ➜ \S+ · '
launch:
  providers: [OPENAI, DASHSCOPE, ANTHROPIC, GEMINI]
  resume: [--resume, '{id}']
  drop: [-c, --continue, -r, --resume, --session-id, --fork-session, -p, --prompt, -i, --prompt-interactive, --worktree]
  one_off: [-p, --prompt, --input-format, --json-schema]
  interactive: [-i, --prompt-interactive]
  switches: [-c, --continue, --fork-session, -d, --debug, -s, --sandbox, -y, --yolo, --bare, --safe-mode, --insecure,
    --chat-recording, --experimental-lsp, --openai-logging, --screen-reader, --telemetry, --telemetry-log-prompts,
    --include-partial-messages, --restore-ask-user-question]
  lists: [-e, --extensions, --allowed-tools, --allowed-mcp-server-names, --include-directories, --add-dir, --core-tools,
    --exclude-tools, --disabled-slash-commands, --fallback-model]
layout:
  trim: '(?<! ) +[█│]$|█$'
  input: '^─{10,}.*\n(?:[>*!]|\(r:\))(?P<text>.*(?:\n(?:  .*)?)*?)\n.{0,60}─{10,}.*\n(?![\s\S]*^  (?:◆|> \S.*\n\n  ◆))'
  placeholder: 'Type your message'
  dialog: '^(?: {2,5}[›❯] +\d+\. \S| {0,2}│ +(?:[›●] +\S|.*(?:Enter to (?:submit|select|confirm)|Esc to (?:close|cancel))))(?![\s\S]*^  ◆).*\n'
  dialog_top: '^ {0,2}[╭┌]─{10,}.*[╮┐]$|^  \? \w'
  busy: 'esc\s+to\s+cancel|Compressing chat|Retrying in'
  farewell: '^[│ ]*(?:To continue this session|Agent powering down)'
  killed: '^[>*!] .*Killed.*\n[^─\n]'
blocks:
  - {role: banner, start: '[^a-z\n]{0,120}(?=>_ Qwen Code \(v)', until: '  [>◆●✕] ?|─'}
  - {role: command, start: '  (?:> (?=/[\w-]+(?:\s|$))|(?=[$!] ))', more: '    '}
  - {role: user, start: '  > ', more: '    ', paragraphs: true}
  # A call that still runs has a spinner and a clock.
  - {role: chrome, start: '  \.[. ]{1,2}[A-Z].* \d+[hms][\dms ]*$'}
  - {role: status, start: '  (?:[⠁-⣿↻]|\.{1,3}) +| {2,6}(?=\S.*\(\d[\dhms. ]* · .*esc to cancel\)$)', more: ' {4,}'}
  # An error that is being retried is redrawn each second, and vanishes when a request gets through.
  - {role: status, start: '  ✕ (?=.*(?:\n    .*){0,12}\(Retrying\s+in\s)', more: '    '}
  - {role: notice, start: '  ◆\ufe0e? (?=Chat history compress|Compression was not beneficial|Could not compress chat|Nothing to compress)', more: '    +', after: [command, status]}
  - {role: notice, start: '  (?:[●△]\ufe0e?|[✕⚠]) +(?:[✗★] )?', more: '    +', paragraphs: true}
  - {role: todo, start: '  ✓ (?=TodoList )', more: '    ', wraps: never}
  - {role: tool, start: '  (?=[✓⊶⊷?✗xo-] +[A-Za-z])', more: '    ', paragraphs: true, wraps: never}
  - {role: agent, start: '  ◆\ufe0e? ', more: '     ?', paragraphs: true}
  - {role: activity, start: '  [∴∵]\ufe0e? ', more: '    ', paragraphs: true}
actions:
  edit: '\A✓ +(?:Edit|WriteFile) +(?:Writing to )?(?P<path>[^\s:]+)'
  read: '\A✓ +Read(?:File)? +(?P<path>[^\s,]*[./][^\s,]+(?:, [^\s,]*[./][^\s,]+)*)'
  use: '\A[✓⊶⊷?✗xo-] +(?P<tool>\w+) *(?P<about>.*?)(?: ←)?$'
  users_own: '\A\S +Shell Command '
  pending: '\A[⊶⊷?o] '
  # A command that failed is shown as its arguments in JSON.
  run: '\A\S +Shell +(?:\{"command":"(?P<quoted>.+?)"(?:,"\w+":.*|\})|(?P<command>.+?)(?: \([A-Z][^()]*\))?(?: ←)?)$'
  failed: '\A[x✗]|^Exit Code: [1-9]'
  todo: '^(?:(?P<done>●)|(?P<open>○)|(?P<active>◐))\ufe0e? +(?P<text>.+)'
rules:
  - {id: compressing, kind: compaction, in: [status], match: '^Compressing chat history'}
  - {id: compressed, kind: compaction, in: [notice], match: '^(?:Chat history compressed from ~?\d|IMPORTANT: This conversation .{0,200}A compressed context)', outcome: done}
  - {id: compression-failed, kind: compaction, in: [notice], match: '^(?:Failed to compress|Could not compress|Compression was not beneficial|Chat history compression did not)', outcome: failed}
  - {id: nearly-full, kind: ceiling, in: [notice], match: '^Context (?:is almost full|near hard limit|is getting full)', lasting: true}
  - {id: session-limit, kind: ceiling, in: [notice], match: '^(?:The session has reached the maximum number of turns|Session token limit exceeded)'}
  - {id: gauge, kind: ceiling, in: [footer], match: '(?P<used>\d+)(?:\.\d)?% (?:context )?used', used_at_least: 85}
  - {id: quota-error, kind: rate_limit, match: '(?i)^Quota exhausted|^Qwen OAuth quota exceeded'}
  - {id: login, kind: api_error, in: [notice], match: '(?i)^Qwen OAuth (?:credentials expired|free tier)|^Failed to (?:login|authenticate)', login: true}
  - {id: api-error, kind: api_error, match: '^\[API Error'}
  - {id: permission, kind: waiting, in: [dialog], match: '(?:Allow execution|Apply this change|Do you (?:want|trust)|Would you like to proceed)[^?]*\?|1\. Yes, allow once|Waiting for user confirmation'}
  # A dialog that the user opens leaves no command above it, so only its words can show that it has stopped a turn.
  - {id: login-dialog, kind: api_error, in: [dialog], match: 'Session expired or is unauthorized|Failed to (?:login|authenticate)|credentials expired|authentication timed out', login: true}
  - {id: loop-dialog, kind: waiting, in: [dialog], match: 'potential loop was detected'}
  - id: stopped
    kind: api_error
    in: [instead_of_reply, after_reply]
    match: '(?i)^(?:Response|Agent execution) (?:stopped|truncated|blocked)|potential loop|request has been halted|Ctrl\+Y to retry'
    delay: 1
