# GitHub Copilot CLI. The model's prose and the program's own messages share one bullet, so a message is known by its whole row.
name: copilot
process: '(?:^|/)(?:copilot|@github/copilot/(?:npm-loader|index)\.js|\.copilot-wrapped_*)$'
# AWS's deployment tool is called `copilot` too; the last row holds its subcommands.
other_commands: [app, completion, config, help, init, instruction, login, lsp, mcp, memories, plugin, sandbox, sessions,
  skill, update, version, workflow, --acp, --headless, --server, -h, --help, -v, --version,
  deploy, docs, env, job, pipeline, run, secret, storage, svc, task]
signature: '^  ╰─╯╰─╯  Copilot v\d|^(?:─{10}.*─|╹▀{10,})\n (?:← open sidebar · |.*\besc esc (?:interrupt|edit prompt)|.* · /help show help)|^ .?Current.?  +Sessions  +Issues'
launch:
  providers: [COPILOT]
  resume: [--resume, '{id}']
  drop: [-r, --resume, --continue, --session-id, --connect, -i, --interactive, -p, --prompt, --fleet, --attachment, -n, --name,
    -w, --worktree, -C]
  one_off: [-p, --prompt, --environment-host]
  switches: [--continue, --fleet, --trust-folder, -s, --silent, --disable-client-telemetry, --enable-memory, --allow-all-tools,
    --allow-all-paths, --allow-all-urls, --allow-all, --yolo, --disallow-temp-dir, --banner, --screen-reader, --plain-diff,
    --share-gist, --disable-builtin-mcps, --enable-all-github-mcp-tools, --allow-all-mcp-server-instructions, --autopilot,
    --plan, --experimental, --no-experimental, --remote, --no-remote, --remote-export, --assisted-approval, --no-color,
    --no-auto-update, --no-ask-user, --no-custom-instructions, --no-mouse, --no-bash-env, --no-remote-export,
    --no-eager-powershell-resolution]
  lists: [--allow-tool, --deny-tool, --available-tools, --excluded-tools, --secret-env-vars, --allow-url, --deny-url]
layout:
  # The folder's row, then the box between two rules. A kill leaves the shell's prompt on the lower one.
  # Where the terminal has colours for it, the box and each prompt have a frame of half blocks instead.
  input: '^(?: [~/].*\n)?(?:─{10}.*─\n[❯!]|╻▄{10,}\n┃) ?(?P<text>.*(?:\n(?:  |┃).*)*)\n.{0,60}[─▀]{10,}\n'
  dialog: '^│ +(?:❯ .*|.*(?i:enter|esc) (?:to )?(?:select|confirm|submit|cancel|accept).*)\n(?:│.*\n)*╰─+╯\n(?:.*\n){0,2}\Z|^ (?:↑/↓|.*ctrl\+d decline) .*\besc .*\n(?:.*\n){0,2}\Z'
  dialog_top: '^╭─+╮$|^─{10}.*─$'
  busy: '\besc (?:to )?(?:interrupt|edit prompt|cancel|stop)|^Compacting conversation history \('
  # A panel that the user opened, such as that of /model. Its chosen row looks like a prompt.
  viewer: '^ ↑/↓ to navigate · .*\besc to (?:cancel|close|go back).*\n?.*\n?\Z'
  farewell: '^(?:[ ▔]*Resume +copilot --resume=|  ╭─╮╭─╮ +Changes +\+\d)(?![\s\S]*Copilot v\d)'
  killed: '^❯ .*Killed.*\n[^─\n]'
  banner_on_clear: false
  # The scrollbar, the clock at the right end of a prompt's first row, and a command's growing count of lines and seconds.
  trim: '(?<! )(?: +┃|(?: {2,}\d\d:\d\d(?: [AP]M)?|(?: \d+ lines?…)? {2,}\d+[hms](?: ?\d+[ms]){0,2}| \d+ lines?…)(?: +┃)?)$|(?<=\S)┃$'
blocks:
  - {role: chrome, start: ' .?Current.?  +Sessions '}
  - {role: banner, start: '  (?=╰─╯╰─╯  Copilot v\d)', more: '  '}
  - {role: status, start: '[○◎◉●] (?=Compacting conversation history \()'}
  # The chosen row of the menu of commands looks like a prompt.
  - {role: command, start: '(?:┃? |(?<=▄\n)  )?❯ (?=/[\w-]+(?: |$))'}
  - {role: chrome, start: ' (?:▄{10,}|▀{10,})$'}
  - {role: user, start: '(?<=▄\n)  ❯ ', more: ' {3,4}', paragraphs: true}
  # Its own attempts to go on are no work, and so end no episode.
  - {role: chrome, start: ' [●◐◎◉○] (?:Continuing autonomously|Retrying(?: in \d+ ?\w+)?)(?: \(.*\)| · .*)?[.…]*$'}
  - {role: user, start: ' ❯ ', more: '   ', paragraphs: true}
  # An automatic compaction runs beside the work, and the context is lost only at its end. So its start is no episode.
  - {role: chrome, start: ' ● Compacting conversation history\.\.\.$'}
  - {role: notice, start: ' ● (?=Compaction completed\n   [│└] |Started a fresh session\.(?: Execution mode|$))', more: '   '}
  - {role: notice, start: ' [●!] (?=(?:Request failed due to a transient API error|Response was interrupted due to a server error)\.\s+Retrying)', more: '   '}
  - {role: chrome, start: ' ● (?:Tip: |No copilot-instructions\.md found|Operation cancelled by user$|Environment loaded: |MCP Servers reloaded: |Model changed (?:to|from))| ! ', more: '   '}
  - {role: tool, start: ' [●✔✗○] (?=Todos? (?:added|completed|started|updated|blocked|deleted)\b)', more: '   ', wraps: never}
  - {role: command, start: ' \$ (?=Shell .*\n [│└] )', more: ' [│└]', wraps: never}
  - {role: tool, start: ' [$✗] (?=Shell )', more: '   ', wraps: never}
  # A call that failed has the mark of an error, and its cause on a branch under it.
  - {role: tool, start: ' (?=✗ (?:(?:Read|Edit|Create|Search|List) |.*\n   [│└] ))', more: '   ', wraps: never}
  - {role: notice, start: ' ✗ ', more: '   ', paragraphs: true}
  - {role: tool, start: ' \S{1,4} (?=(?:Edit|Create) \S+(?: [+-]\d+)+$)| [^\s●]{1,4} (?=[A-Z])| ● (?=.*\n   [│└] )', more: '   ', wraps: never}
  - {role: agent, start: ' ● ', more: '   ', paragraphs: true}
actions:
  edit: '\A(?:Edit|Create) (?P<path>.+?)(?: [+-]\d+)+$'
  read: '\ARead (?P<path>\S+)(?: L\d+:\d+)? \(?\d+ lines?\b'
  run: '\AShell (?!.*The user rejected).*\n(?P<command>.+)'
  failed: '\A(?:✗|Shell .*(?:Failed with exit code|The user rejected)|(?:Read|Edit) .* (?:Path does not exist|No match found)$)'
relays: {match: '\A(?!.*\bMCP\b)'}
rules:
  - {id: compacting, kind: compaction, in: [status], match: '^Compacting conversation history'}
  - {id: compacted, kind: compaction, in: [notice], match: '^Compaction completed', outcome: done}
  - {id: compaction-failed, kind: compaction, in: [notice], match: '^(?:Error: )?Compaction failed', outcome: failed}
  - {id: cleared, kind: reset, in: [notice], match: '^Started a fresh session'}
  - {id: rate-limit, kind: rate_limit, in: [notice], match: '^You.ve (?:run out of|used all)'}
  - {id: login, kind: api_error, in: [notice], match: '(?i)^(?!.*\bMCP\b)(?:(?:Execution failed: )?Authorization error|.*must be logged in to send)', login: true}
  - {id: retry, kind: api_error, in: [notice], match: '^(?:Request failed|Response was interrupted) due to .*Retrying'}
  - {id: api-error, kind: api_error, in: [notice], match: '^(?:Failed to get response from the AI|Execution failed|Request failed|Could not connect to|[45]\d\d\b)'}
  - {id: permission, kind: waiting, in: [dialog], match: 'Do you (?:want to|trust) [^?]*\?'}
  - {id: question, kind: waiting, in: [dialog], match: 'Copilot needs information\.[^❯]{0,200}'}
  - {id: stopped, kind: api_error, in: [instead_of_reply], match: '\S', unless: '(?i)cancell?ed|\baborted|^Unknown command|^Usage: |\bMCP\b', delay: 1}
  - {id: dialog, kind: waiting, in: [blocking_dialog], match: '\w[^❯?]{0,200}', unless: '^\W*(?:Select|Choose) (?:a )?(?:[Mm]odel|[Tt]heme|[Ss]ession|[Aa]gent)'}
