# Codex CLI, fullscreen and with scrollback. Errors start in column 0 and wrap there; model text is indented.
name: codex
process: '(?:^|/)(?:codex(?:\.js|-raw|-(?:x86_64|aarch64)-(?:unknown-linux-\w+|apple-darwin))?|\.codex-(?:un)?wrapped_*)$'
shared_server: '^app-server(?: |$)'
session_variable: 'CODEX_THREAD_ID'
other_commands: [app-server, apply, archive, completion, debug, delete, doctor, exec-server, features, help, login, logout,
  mcp, mcp-server, migrate-nfs-db, migrate-rollouts, plugin, queue, remote-control, sandbox, unarchive, update,
  -h, --help, -V, --version]
signature: '>_ OpenAI Codex \(v\d|^─{10,}.*\n›.*\n(?:  .*\n)*─{10,}|^› .*\n\n  (?:gpt-\S+ .*· |.*\d% context left)'
launch:
  providers: [OPENAI, CODEX]
  attach: [agents]
  resume: [resume, '{id}']
  drop: [resume, fork, --last, --all, --include-non-interactive, -i, --image, --worktree, -C, --cd]
  one_off: [exec, e, review]
  switches: [--last, --all, --include-non-interactive, --oss, --search, --full-auto, --yolo, --approve-for-me,
    --dangerously-bypass-approvals-and-sandbox, --dangerously-bypass-hook-trust, --no-alt-screen, --no-daemon,
    --strict-config, --cloud, --worktree]
  lists: [-i, --image]
layout:
  # Between two rules, or in older versions bare, above a footer.
  input: '^(?:(?P<ruled>─{10,}.*\n)[›!]|›) ?(?P<text>.*(?:\n(?:  .*)?)*?)\n(?(ruled).{0,40}─{10,}.*\n|\n(?=  .*(?:context left|for shortcuts|Context \d+%|⏎ send|to queue|\S · \S|gpt-\d).*\n(?:  .*\n){0,2}\Z))'
  placeholder: 'Ask a follow-up|(?:Ask Codex to do anything|Explain this codebase|Summarize recent commits|Implement \{feature\}|(?:Find and fix a bug in|Write tests for|Improve documentation in) @filename|Run /review on my current changes|Use /skills to list available skills)$'
  # Numbered choices with a hint or with nothing under them, or a field with a hint.
  dialog: '^› (?:\d+\. .*\n(?:(?:  .*|↓)?\n)*?  (?:.*(?:[Ee]nter|[Ee]sc)\b.*\n(?:  .*\n)*|\d+\. .*\n(?: {4}.*\n)*)|.*\n(?:(?:  .*)?\n)*?  .*[Ee]nter to (?:submit|confirm|continue|select).*\n(?:  .*\n)*)\Z'
  dialog_top: '(?<=\n\n\n)  (?!\d+\. )\S.*\n(?=(?:(?:  .*|↑)?\n)*\Z)(?![\s\S]*Would you like to)|^  (?:Would you like to|Hooks need review)'
  busy: 'esc to int|\((?:\d+[hms] ?)+•'
  # For some seconds before it asks about trust: no conversation, and no model under the box.
  starting: '>_ OpenAI Codex \(v.*\n(?:(?: .*+)?\n)*+─{10}.*+\n›.*+\n─{10}.*+\n+  \? for shortcuts\n\Z'
  viewer: '^/ T R A N S C R I P T|^ {8,}.{0,4}(?:Back to bottom|New activity)\b'
  farewell: '^(?:Disconnected\. |To (?:reconnect|continue this session), run|Token usage: total=)(?![\s\S]*>_ OpenAI Codex)'
  killed: '^› .*Killed.*\n[^─\n]'
  pinned: '› '
blocks:
  - {role: banner, start: '[│ ] (?=>_ OpenAI Codex \(v)', more: '[│ ]'}
  - {role: chrome, start: '─{10,}.*\n(?=›)', more: '[› ]'}
  - {role: command, start: '› (?=/\w)|• (?=You ran )', more: '  '}
  - {role: user, start: '› ', more: '  (?![ ▸⌕]{3})', paragraphs: true}
  - {role: status, start: '[•◦] (?=.*\((?:\d+[hms] ?)+(?:•|…)|(?:Reconnecting\.\.\.|Server is busy, rec|Compacting context).*…$)', more: '  '}
  - {role: status, start: ' {8,}(?=⚠ .*\n*\Z)'}
  # A model can say these two words too, and a resume draws them again, but neither has the duration.
  - {role: notice, start: '• (?=Context compacted · <?\d)'}
  - {role: chrome, start: '• Context compacted$|(?:▸|─| ) Worked for <?\d|  (?:└ )?Tip: |  \d+ background terminals? running · |• Hook \w+\n  └', more: '  └'}
  - {role: chrome, start: '⚠ (?=Heads up, you have less than)', more: '(?![•◦›■⚠ⓘ▸✔─]| {3})'}
  # A warning keeps its mark, which tells it from an error.
  - {role: notice, start: '[■ⓘ] |(?=⚠ )', more: '(?![•◦›■⚠ⓘ▸✔─]| {3})'}
  - {role: notice, start: '✔ (?=You approved)', more: '  '}
  - {role: todo, start: '• (?=Updated Plan\b)', more: '  └ | {4}', wraps: never}
  - {role: tool, start: '• (?=(?:Added|Edited|Deleted) .+ \(\+\d+ -\d+\)$)', more: ' {4}(?![▸⌕] )|  └', wraps: never}
  - {role: tool, start: '[•◦] (?=(?:Ran|Running|Called|Explored|Exploring|Waited)\b(?:.*\n  [└│]|.*[^.:\n]\n\n|\n))', more: '  [└│] | {4}', wraps: never}
  - {role: tool, start: ' {4}[▸⌕] ', wraps: never}
  - {role: agent, start: '• ', more: '  (?!  [▸⌕+] |└ Tip: )', paragraphs: true}
actions:
  edit: '\A(?:Added|Edited|Deleted) (?P<path>(?!\d+ files).+) \(\+\d+ -\d+\)$'
  read: '\A(?:Explored\n)?Read (?P<path>.+)'
  run: '\A(?:\d+ tool calls · )?(?:Ran|Running) (?P<command>.+?)(?: \(exit \d+\))?$'
  failed: '\(exit [1-9]\d*\)$'
  todo: '^(?:(?P<done>✔)|(?P<open>□)) (?P<text>.+)'
  todo_partial: '^[+…] ?\+?\d+ |\A.*\Z'
relays: {match: '\A(?!⚠|You approved|.*\bMCP\b)'}
rules:
  - {id: compacting, kind: compaction, in: [status], match: '^Compacting context'}
  - {id: compacted, kind: compaction, in: [notice], match: '^(?:Context compacted|(?:⚠ )?Heads up: Long (?:threads|conversations))', outcome: done}
  - {id: compaction-failed, kind: compaction, in: [notice], match: '^Error running (?:remote )?compact task', outcome: failed}
  - {id: turn-warning, kind: ceiling, in: [notice], match: 'Session at \d+ turns\W+approaching limit', lasting: true}
  - {id: gauge, kind: ceiling, in: [footer], match: '(?:(?<=Context )|(?=\d+% context left))(?P<left>\d+)% (?:context )?left|Context (?P<used>\d+)% used', used_at_least: 85}
  - id: usage-limit
    kind: rate_limit
    in: [notice]
    match: '(?i)^(?:⚠ )?(?:You(?:.ve| have)? (?:hit|reached|exceeded) (?:your|the) .{0,40}(?:limit|cap|quota)|Quota exceeded|rate.limit(?:ed| exceeded| reached)|Usage limit reached)|^(?!⚠).*(?:organi[sz]ation|workspace|team|project)\b.{0,40}\b(?:limit|budget)'
  - {id: retry, kind: api_error, in: [status], match: '^(?:Server is busy, reconnecting|Reconnecting\.\.\.) (?:\d|waiting)'}
  - {id: login, kind: api_error, in: [notice], match: '^(?!⚠|.*\bMCP\b).*codex login', login: true}
  - {id: api-error, kind: api_error, in: [notice], match: '(?i)^(?:exceeded retry limit|unexpected status|stream (?:error|disconnected)|Selected model is at capacity|We.re currently experiencing|Connection failed|\{"error)'}
  - {id: permission, kind: waiting, in: [dialog], match: '(?:Would you like to|Do you (?:want|trust)|Allow) [^?]*\?|Hooks need review|Question \d+/\d+'}
  - id: stopped
    kind: api_error
    in: [instead_of_reply, after_reply]
    match: '\S'
    unless: '^(?:⚠|You approved)|(?i:interrupted|cancell?ed|\baborted)|^\W?/\w|is disabled while|^(?:Usage: /|Unrecognized command|Failed to (?:paste|copy|open|save))'
    delay: 1
  # Codex does not echo a slash command, so the menus that the user opens are told by their titles.
  - id: dialog
    kind: waiting
    in: [blocking_dialog]
    match: '^[^›?]{1,200}|^›'
    unless: '(?:^|\. )(?:Select (?:Model|Reasoning|Approval|Personality|Syntax|a review|a base branch|a commit)|Update Model Permissions|Configure |Skills |Experimental features|Resume a previous)'
