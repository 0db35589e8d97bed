# Claude Code, in its inline and fullscreen renderers. Its own rows start in column 0; what it quotes is indented.
name: claude
process: '(?:^|/)(?:claude(?:\.exe)?|\.claude-(?:un)?wrapped_*)$|/claude/versions/[\d.]+$|/claude-code/cli\.js$'
other_commands: [accept-program, auth, auto-mode, config, daemon, doctor, gateway, import, install, kill, logs, mcp, plugin,
  plugins, purge, respawn, rm, setup-token, stop, ultrareview, update, upgrade, -h, --help, -v, --version,
  --bg, --background, --bg-spare, --bg-pty-host]
shared_server: '^(?:daemon|--bg-spare|--bg-pty-host)(?: |$)'
agent_flag: --agent
signature: 'Claude Code v\d|^(?:─.*|.*─)\n❯[ \xa0]?.*\n(?:  .*\n)*─{10,}|^╭─+╮\n│ > .*\n╰─+╯\n  \? for shortcuts'
launch:
  providers: [ANTHROPIC, CLAUDE]
  attach: [attach, agents]
  resume: [--resume, '{id}']
  drop: [-c, --continue, -r, --resume, --session-id, --fork-session, --from-pr, --teleport, -p, --print, -w, --worktree,
    --tmux, --file, --cloud]
  one_off: [-p, --print, --desktop]
  switches: [-c, --continue, --fork-session, -p, --print, --dangerously-skip-permissions,
    --allow-dangerously-skip-permissions, --allow-account-switch, --ax-screen-reader, --bare, --brief, --chrome,
    --no-chrome, --disable-slash-commands, --exclude-dynamic-system-prompt-sections, --ide, --no-session-persistence,
    --restricted, --safe-mode, --strict-mcp-config, --verbose, --tmux]
  lists: [--add-dir, --allowedTools, --allowed-tools, --disallowedTools, --disallowed-tools, --betas, --file,
    --mcp-config, --tools]
layout:
  # Either rule may hold a label, such as the session's name. Older versions draw a box with corners.
  input: '^(?:─.*\n|.*─\n|╭─.*\n│ (?=>))[❯>!#][ \xa0]?(?P<text>.*(?:\n(?:[ │] .*)?)*?)\n(?:.{0,40}─{10,}|╰?─{3,}.*)\n'
  placeholder: '(?:Try ".*|Once fixed, send a message|Send a message to try again)$'
  turn_failed: '^(?:Once fixed, send a message|Send a message to try again)$'
  # Numbered choices; or a panel under a rule, with a cursor or a hint at the keys that close it.
  dialog: '(?:^[ │]{1,4}❯ \d+\. .*\n|(?<=\n\n)╭?─{10,}.*\n(?=(?:(?:[ │╌].*)?\n)*?[ │].*(?:❯ |(?i:\b(?:esc|enter) to (?!interrupt)))))(?:(?:[ │╰╌─].*)?\n)*\Z'
  dialog_top: '^╭?─{10,}(?:╮| .* ─+)?$(?![\s\S]*^[●❯∷])'
  busy: '(?i)esc to interrupt|^(?!.*auto-compact|Context low|⚠)\S[^…]{0,200}…|retrying|^Waiting for .{0,40}\b(?:(?:sub)?agent|teammate|task|workflow)s?\b|(?:agent|team(?:mate)?|workflow|(?<!background )task|MCP \w+?)s?\b.{0,60}still running'
  viewer: '(?i)^ *Showing detailed transcript|^ {8,}(?:Jump to bottom|\d+ new messages?)\b'
  farewell: '^Resume this session with:\nclaude '
  killed: '^❯[ \xa0].*Killed.*\n[^─\n]'
blocks:
  - {role: banner, start: '.{0,14}(?=Claude Code v\d)', more: '(?![❯●∷!─]).'}
  # An input box that an earlier process left behind.
  - {role: chrome, start: '─{3,}.*\n(?=[❯>!])', more: '[❯>! ]'}
  - {role: command, start: '[❯>][ \xa0](?=/[\w:-]+(?:\s|$))', more: '  (?!⎿)', prints_notices: true}
  - {role: command, start: '(?=! )', more: '  (?!⎿)'}
  - {role: user, start: '[❯>] ', more: '  (?!⎿)', paragraphs: true}
  - {role: turn_end, start: '[·✢*✶✻✽] (?=\w+ for \d+[hms](?!(?:.*\n)??.*(?:agent|team(?:mate)?|workflow|(?<!background )task|MCP\s+\w+?)s?\b.{0,60}\n?.{0,60}still\s+running))'}
  - {role: status, start: '[·✢*✶✳✻✽] ', more: ' {0,2}(?=[^ ⎿─●❯∷])'}
  - {role: todo, start: '(?:  ⎿[ \xa0]+|  )(?=[✔◼◻☐☒] )|  (?=\d+(?:/\d+)? tasks?\b)', more: ' {2,}(?=\S)(?!.*auto-compact)', wraps: never}
  - {role: status, start: ' {6,}(?=(?:\d+% (?:until|context)|auto-compact|Context (?:low|left)).*\n*\Z)'}
  - {role: status, start: '  ⎿[ \xa0]+(?=API Error.*(?:\n {4,}.*)*?Retrying in )', more: ' {4,}', after: [user, agent, output, activity, status]}
  - {role: chrome, start: '  ⎿', more: ' {4,}+(?!\d+% (?:until|context)|auto-compact next|Context (?:low|left))', after: [status]}
  - {role: output, start: '  ⎿[ \xa0]++(?!Error during compaction|Compacted\b)', more: ' {4,5}', after: [tool], wraps: never}
  - {role: output, start: '(?<=\n)  ⎿[ \xa0]++(?!Error during compaction|Compacted\b|Context limit reached · /compact or /clear to continue.*\n(?: {5}\S.*\n)?\n*\Z)', more: ' {4,5}', after: [command, top], wraps: never}
  - {role: notice, start: '  ⎿[ \xa0]+', more: ' {4,}'}
  - {role: notice, start: '∷ |(?=⚠ )', more: '  (?!⎿)'}
  - {role: tool, start: '(?:[●⏺] |(?<=\n\n)  )(?=(?:[A-Z]\w+(?: [A-Z]\w+)?\(|.* \(MCP\)))', more: ' {6,}'}
  - {role: tool, start: '(?:[●⏺] |(?<=\n\n)  )(?=.*[^.?!:\n]\n  ⎿[ \xa0]+(?:\$ |\S+\n))'}
  - role: activity
    start: '(?:[●⏺] |  )(?=(?:Read|Reading|Ran|Running|Searched for|Searching for|Listed|Listing|Wrote|Edited|Fetched|Called|Committed) (?:\d+ (?:files?|shell|patterns?|director|tools?)|[0-9a-f]{7}\b)[^.\n]*$)'
  - {role: agent, start: '[●⏺] ', more: '  (?!⎿| {12})', paragraphs: true}
actions:
  edit: '\A(?:Write|Update|Create|Edit|MultiEdit)\((?P<path>[^\n]+)\)$'
  read: '\A(?:Read\(|Reading )(?P<path>(?!\d+ files?\b)[^\s()]+?)\)?$'
  use: '\A(?P<tool>[A-Z]\w+(?: [A-Z]\w+(?=\())?)(?:\(| (?=(?:for )?\d+ |[0-9a-f]{7}\b))(?P<about>.*?)\)?$'
  pending: '^(?:Waiting|Running)(?:…|\.\.\.)|^ *\(ctrl\+b .*to run in background\)$'
  run: '\ABash\((?P<command>[\s\S]+?)\)$|^\$ (?P<shown>.+?)(?: \((?:\d+[hms] ?)+(?: · [^()]*)?\))?$'
  failed: '^(?:Error\b|User rejected|Interrupted)|\d+ failed$'
  todo: '^ *(?:(?P<done>[✔☒])|(?P<active>◼)|(?P<open>[◻☐])) (?P<text>.+)'
  todo_partial: '… \+\d+'
rules:
  - {id: compaction-failed, kind: compaction, in: [notice], match: '^Error during compaction', outcome: failed}
  - {id: compacting, kind: compaction, in: [status], match: '^Compacting conversation'}
  - {id: compacted, kind: compaction, in: [notice], match: '^(?:Conversation compacted|Compacted\b)', outcome: done}
  - {id: context-limit, kind: ceiling, in: [notice], match: '^(?:Context limit reached|Prompt is too long|Autocompact is thrashing)'}
  - {id: max-turns, kind: ceiling, in: [tail], match: '^Error: Reached max turns'}
  - {id: turn-warning, kind: ceiling, in: [notice], match: 'Session at \d+ turns\W+approaching limit', lasting: true}
  - id: context-low
    kind: ceiling
    in: [footer, status]
    match: '(?:(?:(?<=Context low \()|(?<=until auto-compact: )|(?=\d+% until auto-compact))(?P<left>\d+)%|auto-compact next)'
    unless: '…'
    lasting: true
  - {id: context-used, kind: ceiling, in: [footer, status], match: '(?P<used>\d+)% context used', used_at_least: 85, lasting: true}
  - {id: limit-menu, kind: rate_limit, in: [dialog], match: '\d\. Stop and wait for limit to reset'}
  # A resume draws this notice again, though the wait ended with the earlier process.
  - {id: limit-continues, kind: rate_limit, in: [notice], match: '^Usage limit reached.*set to continue automatically', resumes_itself: true, while_footer: 'Continuing|Usage limit|esc to cancel'}
  - {id: limit-continuing, kind: rate_limit, in: [notice], match: '(?i)^(?:Usage limit reached|You.ve hit your).*continu(?:e|ing) automatically', resumes_itself: true}
  - id: login
    kind: api_error
    in: [notice]
    match: '(?i)\brun /login|^(?:Not (?:logged|signed) in|Invalid API key)|^(?!.*\bMCP\b).{0,50}\b(?:login|sign-in|OAuth token|credentials?|API key) (?:has |have |was |is )?(?:been )?(?:expired|revoked|invalid)|^(?!.*\bMCP\b).*\b(?:log|sign) ?in again'
    unless: '(?i)expires (?:in|soon)|will expire|limit.{0,20}(?:reached|resets)|(?:hit|reached) your'
    login: true
  - id: usage-limit
    kind: rate_limit
    in: [notice]
    match: '(?i)^(?:(?:You|Your [\w'' ’]{1,30}?)(?:.ve| have| has) (?:hit|reached|used up|exceeded) (?:your|its|their|the) .{0,50}(?:limit|cap|quota|budget|allowance)|(?:You|Your \w+)(?: is| are| has run) out of .{0,20}(?:usage|credits)|You.(?:re|ve run) out of .{0,20}(?:usage|credits)|(?:Your )?[\w -]{0,30}usage (?:has run out|is used up)|[\w''’ -]{0,40}(?:usage|hour|\dh|daily|weekly|monthly|session|spend|spending|rate|team|org|organi[sz]ation|Opus|Sonnet) (?:limit|cap|quota|budget) (?:has been |was |is )?(?:reached|exceeded|hit|exhausted)|Limit (?:reached|hit)|(?:[\w-]+ ){0,2}limit(?: [·∙•-]|:) (?:resets? )?(?:in )?\d+ ?[dhm](?:ours?|rs?|in\w*|ays?)?\b|Rate.limited|Credit balance (?:is )?too low)'
    unless: '(?i)limit (?:has|was) (?:been |now )?reset'
  - {id: rate-limit-retry, kind: rate_limit, in: [status], match: '(?i)^(?:API Error \()?(?:Rate limited|429\b|Usage limit reached).*(?:retrying|attempt|continue automatically)'}
  - {id: api-error, kind: api_error, in: [notice], match: '^(?:API Error|Request timed out|Unable to connect)', unless: '(?i)request was aborted'}
  # The first two attempts read the same whatever the cause, so the third gets time to name it.
  - {id: unnamed-retry, kind: api_error, in: [status], match: '^API error . retrying', delay: 4}
  - {id: retry, kind: api_error, in: [status], match: '(?i)[·∙•)] retrying(?: in \d|…).*attempt \d'}
  - {id: permission, kind: waiting, in: [dialog], match: '(?:Do you want to|Would you like to|Do you trust|Allow) [^?]*\?|Enter to select|Yes, I trust'}
  - {id: dialog, kind: waiting, in: [blocking_dialog], match: '^[^❯?]{1,200}', unless: '^[─╭╮ ]*(?:Rewind|Select model|Search prompts|Background tasks|Settings)\b'}
  # The delay outlasts the moment between a prompt and its spinner.
  - id: unknown-notice
    kind: api_error
    in: [instead_of_reply]
    match: '\S'
    unless: '(?i)^(?:Interrupted|Cancell?ed|User (?:rejected|declined|answered)|No response requested|Referenced file|Read \S+ \(|Loaded |Listed directory|\[Image|Tip:|You.ve used \d+%|Approaching |This session is on|(?:Running|Moved|Sent) (?:in|to) the background|Backgrounded)|limit (?:has )?reset\b'
    delay: 1
  - id: failure-notice
    kind: api_error
    in: [after_reply]
    match: '(?i)\b(?:error|failed|unable to|could not|couldn.t|cannot|went wrong|refused|denied|disabled|suspended|unavailable|timed out|connection (?:lost|closed))\b'
    unless: '(?i)\bhooks?\b|\bMCP\b|updat|plugin|\bIDE\b|^Interrupted|^(?:Background|Agent|Task)\b'
    delay: 1
