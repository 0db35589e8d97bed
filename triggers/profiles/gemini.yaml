# Gemini CLI, inline and on the alternate screen. Its own messages carry a mark in column 0.
name: gemini
process: '(?:^|/)(?:gemini(?:\.js)?|\.gemini-(?:un)?wrapped_*)$|/gemini-cli/(?:dist|bundle)/\w+\.js$'
other_commands: [extension, extensions, gemma, hook, hooks, mcp, models, skill, skills, --acp, --experimental-acp,
  --delete-session, -l, --list-extensions, --list-models, --list-sessions, -h, --help, -v, --version]
variables: [GEMINI_CLI_TRUST_WORKSPACE, GEMINI_CLI_TRUSTED_FOLDERS_PATH, GEMINI_RESTRICTED_MODE, GEMINI_SANDBOX]
signature: 'Gemini CLI v\d|^▄{10,}\n [>*!] .*\n(?:   .*\n)*▀{10,}|^│ [>*!] +Type your message'
launch:
  providers: [GEMINI, GOOGLE]
  resume: [--resume, '{id}']
  drop: [-r, --resume, --session-id, --session-file, -p, --prompt, -i, --prompt-interactive, -w, --worktree]
  one_off: [-p, --prompt]
  switches: [-d, --debug, -s, --sandbox, -y, --yolo, --skip-trust, --screen-reader, --raw-output,
    --accept-raw-output-risk]
  lists: [-e, --extensions, --policy, --admin-policy, --allowed-tools, --allowed-mcp-server-names,
    --include-directories]
layout:
  trim: '(?<! ) +(?:[█▄▀] )?│(?: +[█▄▀])?$|(?<! ) +[█▄▀]$|(?<=[▄▀])█$'
  input: '^(?:─{10,}.*\n(?:(?:[^─▄✦ℹ✕\n].*)?\n){0,14}▄{10,}.*\n|▄{10,}.*\n(?= [>*!] +Type your m)|╭─{10,}.*╮\n│)[ ](?:[>*!]|\(r:\))(?P<text>.*(?:\n(?:[ │].*)?)*?)\n.{0,40}(?:▀{10,}.*|─{10,}.*╯)\n(?![\s\S]*^[✦▄])'
  placeholder: 'Type your message'
  # Older versions do not number the choices, and keep the spinner and the footer under the frame.
  dialog: '^│ +(?:● \S|.*(?:Waiting for auth|Enter to (?:submit|select|confirm))).*\n(?:(?:[│╰ ⠁-⣿~/].*)?\n)*\Z'
  dialog_top: '^╭─{10,}.*╮$'
  busy: 'esc to canc|Tab to focus|Compressing chat|Retrying in'
  farewell: '^│ +To resume this session|^│ +Agent powering down'
  killed: '^ [>*!] .*Killed.*\n[^▀\n]'
blocks:
  - {role: banner, start: '.{0,12}(?=Gemini CLI v\d)', until: '[▄─╭✦ℹ✕]'}
  - {role: command, start: '(?<=▄\n) (?:> (?=/\w)|(?=! ))', more: '   '}
  - {role: user, start: '(?<=▄\n) > |> ', more: '   ?', paragraphs: true}
  - {role: status, start: ' ?[⠁-⣿] | ! (?=Shell .*\(Tab to focus\))|\? for shortcuts(?=\S)', more: ' +(?![»☐✓])'}
  - {role: chrome, start: ' +Executing Hooks?: '}
  - {role: todo, start: ' (?=Todo +\d+/\d+)', more: ' (?=[»☐✓✗] )|    ', paragraphs: true, wraps: never}
  - {role: notice, start: '✦ (?=Chat history compressed from \d+ to \d+|Compression was not beneficial)', more: '  ', after: [command, status]}
  - {role: notice, start: '[ℹ✕⚠] +', more: '  (?![✓⊶] )'}
  - {role: tool, start: '(?<=╮\n)│ (?=[✓⊶?x✗-] )', more: '│ ?', wraps: never}
  - {role: tool, start: '  (?=[✓⊶?✗x]  \w)', wraps: never}
  - {role: agent, start: '✦ ', more: '  (?![✓⊶]  | {12})', paragraphs: true}
  - {role: activity, start: '(?<=\n\n)  (?=[A-Z][^:\n]{2,60}: \S)', more: '  (?![✓⊶] )', after: [user, tool, notice]}
  - {role: chrome, start: '[▄▀─╭╰]'}
actions:
  edit: '\A✓ +(?:Edit|WriteFile) +(?:Writing to )?(?P<path>[^\s:]+)'
  read: '\A✓ +ReadFile +(?P<path>\S+)'
  use: '\A[✓⊶?x✗-]  ?(?P<tool>\w+) *(?P<about>.*)'
  users_own: '\A\S +Shell Command '
  pending: '\A[⊶?] '
  run: '\A\S +Shell +(?P<command>.+)'
  failed: '\A[x✗]|^Exit Code: [1-9]'
  todo: '(?:^(?P<done>✓)|^(?P<open>☐)|(?P<active>»)) (?P<text>.+)'
  todo_partial: 'toggle\) »|\A.*\Z'
relays: {match: '(?i)\A(?!.*(?:\bMCP\b|\bIDE\b|successfully)).*(?:error|fail|expired|revoked|invalid|please|not (?:logged|signed))'}
rules:
  - {id: compressing, kind: compaction, in: [status], match: '^Compressing chat history'}
  - {id: compressed, kind: compaction, in: [notice], match: '^(?:Context compressed from \d|Chat history compressed from \d|IMPORTANT: This conversation approached)', outcome: done}
  - {id: compression-failed, kind: compaction, in: [notice], match: '^(?:Failed to compress|Could not compress|Compression was not beneficial|Chat history compression (?:failed|did not))', outcome: failed}
  - {id: turn-warning, kind: ceiling, in: [notice], match: 'Session at \d+ turns\W+approaching limit', lasting: true}
  - {id: max-turns, kind: ceiling, in: [notice], match: '^The session has reached the maximum number of turns'}
  - {id: overflow, kind: ceiling, in: [notice], match: '^Sending this message .* might exceed'}
  - {id: gauge, kind: ceiling, in: [footer], match: '(?P<used>\d+)% (?:context )?used|(?P<left>\d+)% context left', used_at_least: 85}
  - {id: cooling-down, kind: rate_limit, in: [status], match: 'Rate limit reached\. Cool|Cooling down\.\.\.'}
  - {id: quota-dialog, kind: rate_limit, in: [dialog], match: '^\W*(?:Usage limit reached|You have (?:reached|exhausted) your)'}
  - {id: high-demand, kind: api_error, in: [dialog], match: '^\W*We are currently experiencing high demand'}
  - {id: slow-retry, kind: api_error, in: [status], match: 'taking a bit longer, we.re|still on it\.|Trying to reach \S+ \(Att|\(Attempt \d+/\d+\)'}
  - {id: api-error, kind: api_error, in: [notice], match: '^\[API Error'}
  - {id: permission, kind: waiting, in: [dialog], match: '(?:Allow execution|Apply this change|Do you (?:want|trust))[^?]*\?|1\. (?:Yes, )?[Aa]llow once|Answer Questions'}
  - {id: login-dialog, kind: api_error, in: [blocking_dialog], match: 'How would you like to authenticate|Waiting for auth|Enter Gemini API Key', login: true}
  - {id: dialog, kind: waiting, in: [blocking_dialog], match: '\w[^●?]{0,200}'}
  - id: stopped
    kind: api_error
    in: [instead_of_reply]
    match: '\S'
    unless: '(?i)cancell?ed|update (?:available|successful)|switched to|^Loaded '
    delay: 1
  - id: cut-short
    kind: api_error
    in: [after_reply]
    match: '(?i)^(?:Response|Agent execution) (?:stopped|truncated|blocked)|potential loop|\berror\b|request (?:failed|has been halted)'
    unless: '(?i)\b(?:MCP|IDE|hook\(s\)|update|extension)'
    delay: 1
