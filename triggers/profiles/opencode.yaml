# OpenCode. Prompts, tools and errors share one gutter, so a block is told by its first row and its neighbours.
name: opencode
process: '(?:^|/)(?:\.?opencode(?:\.exe)?|\.opencode-(?:un)?wrapped_*)$'
shared_server: '^(?:serve|web)(?: |$)'
other_commands: [acp, agent, auth, completion, db, debug, export, github, import, mcp, models, plugin, providers, serve,
  session, stats, uninstall, upgrade, web, -h, --help, -v, --version]
variables: [OPENCODE_DB]
agent_flag: --agent
signature: '^ +┃ .*\n +╹▀{10,}'
launch:
  providers: [ANTHROPIC, OPENAI, GEMINI, GOOGLE, OPENROUTER, DASHSCOPE, DEEPSEEK, MISTRAL, GROQ, XAI]
  attach: [attach]
  resume: [--session, '{id}']
  drop: [-c, --continue, -s, --session, --fork, --prompt]
  one_off: [run]
  switches: [-c, --continue, --fork, --print-logs, --pure, --mdns, --auto, --mini, --no-replay]
  lists: [--cors]
  words: folder
layout:
  # A toast covers nearly all of a narrow pane, and stands left of the sidebar in a wide one.
  overlay: '(?<=.{4})┃(?P<text>  [^┃]{20,})┃(?:  [^┃]{1,42})?$'
  sidebar: {when: '^.{76,}(?:• OpenCode \d| LSP$|  \$[\d.]+ spent$)', columns: 42}
  input: '^ +┃\n(?P<text>(?: +┃.*\n|\S.*\n){1,12}?) +┃  \S.*\n.{0,80}╹?▀{10,}.*\n'
  placeholder: 'Ask anything'
  dialog: '^  ┃\n  ┃ +(?:△ \w.*\n|.*\n(?:  ┃.*\n)*?  ┃.*(?:enter (?:submit|confirm|toggle)|esc (?:dismiss|cancel)).*\n)(?:  ┃.*\n)*\Z'
  busy: 'esc (?:again to )?interrupt|[■⬝]{3}|\[retrying'
  farewell: '^ +Continue +opencode -s ses_'
  killed: '^ +┃ .*Killed.*\n[^ \n]'
blocks:
  - {role: banner, start: ' {4,}(?=(?:▄\n +)?█▀▀█ █▀▀█ █▀▀█ █▀▀▄)', more: ' +[█▀]'}
  - {role: notice, start: '  ─{3,} (?=Compaction ─)', until: ' {5}▣|  ┃'}
  - {role: status, start: ' {5}▣  (?=Compaction · [^·\n]+\n*\Z)'}
  - {role: status, start: ' {5}▣  (?=\w[^·\n]* · [^·\n]+\n*\Z)'}
  - {role: turn_end, start: ' {5}▣  '}
  # A summary whose heading has scrolled off.
  - {role: chrome, start: ' {5}(?=.*\n(?: {5}[^▣\n].*\n|\n)* {5}▣  Compaction)', until: ' {5}▣', after: [top]}
  # A command that still runs has a spinner in place of its `$`.
  - {role: chrome, start: '(?<=\n\n)  ┃\n(?=(?:  ┃  # .*\n  ┃\n)?  ┃  [⠀-⣿] )', more: '  ┃.*'}
  - {role: todo, start: '  ┃\n(?=  ┃  # Todos)', more: '  ┃ {0,2}', wraps: never}
  - {role: tool, start: '(?<=\n\n)  ┃\n(?=  ┃  [$←#%⚙] )', more: '  ┃ {0,2}', wraps: never}
  - {role: user, start: '(?<=\n\n)  ┃\n(?=  ┃  \S)', more: '  ┃(?! +QUEUED$) {0,2}', after: [top, turn_end, banner]}
  - {role: notice, start: '(?<=\n\n)  ┃\n(?=(?:  ┃.*\n)+\n {5}▣  [^·\n]+ · [^·\n]+\n)', more: '  ┃ {0,2}', after: [user, agent, tool, activity, todo, notice]}
  # An error loses the row under it when the next prompt comes.
  - {role: turn_end, start: '(?<=\n\n)  ┃\n(?=(?:  ┃.*\n)+\n  ┃\n  ┃  (?![$←#%⚙] )\S)', more: '  ┃', after: [user, agent, tool, activity, todo]}
  - {role: chrome, start: '  ┃', more: '  ┃'}
  - {role: tool, start: ' {5}(?=[→←✱%◇◈⚙~] )', wraps: never}
  - {role: activity, start: ' {5}(?=\$ .*\n\n {5}▣)'}
  - {role: agent, start: '(?<=\n\n) {5}', more: ' {5}(?![▣→✱])', paragraphs: true, after: [top, user, tool, activity, todo, notice, turn_end, chrome]}
actions:
  edit: '\A(?:← (?:Edit|Patched)|# (?:Wrote|Created)) (?P<path>\S+)'
  read: '\A→ Read (?P<path>\S+)'
  run: '\A(?:# .*\n+)?\$ (?P<command>.+)'
  todo: '^\[(?:(?P<done>✓)|(?P<active>•)|(?P<open> ))\] (?P<text>.+)'
relays: {match: '\A(?!.*\bMCP\b)', in: [notice, status]}
rules:
  - {id: compacting, kind: compaction, in: [status], match: '^Compaction · '}
  - {id: compaction, kind: compaction, in: [notice], match: '^Compaction ─'}
  - {id: too-large, kind: ceiling, match: '(?i)too large to compact'}
  # The status row overlaps itself in a narrow pane, so any character may stand between its words.
  - {id: rate-limit-retry, kind: rate_limit, in: [footer], match: '(?i)(?:rate.?limit|too.?many.?req|\b429\b|quota|usage.?(?:limit|exceeded)|too.hot|resource.{0,12}exhausted)', unless: '^[/~]|\A(?![\s\S]*(?:\[retry|click to|attempt|#\d))'}
  - {id: retry, kind: api_error, in: [footer], match: '\[retrying'}
  - {id: gauge, kind: ceiling, in: [footer], match: '[\d.]+[KM]? ?\((?P<used>\d+)%\)', used_at_least: 90}
  - {id: too-hot, kind: rate_limit, in: [notice], match: '(?i)too hot'}
  - {id: api-error, kind: api_error, in: [notice], match: '(?i)overloaded|unavailable|server error|bad gateway|timed? ?out|\b5\d\d\b|unable to connect'}
  - {id: permission, kind: waiting, in: [dialog], match: 'Permission required|esc dismiss'}
  - {id: dialog, kind: waiting, in: [blocking_dialog], match: '\w[^?]{0,40}'}
  - {id: stopped, kind: api_error, in: [instead_of_reply, after_reply], match: '\S', unless: '(?i)\baborted|interrupted', delay: 1}
