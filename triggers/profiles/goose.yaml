# goose. The model's prose and the program's errors both start unmarked in column one, so an error is known by its whole form.
name: goose
process: '(?:^|/)(?:goose|\.goose-(?:un)?wrapped_*)$'
other_commands: [-h, --help]
# Only `session`, `run` and the bare command start an agent. This also leaves out the migration tool of the same name.
not_agent: '(?:session|s) (?:list|remove|export|import|diagnostics|help)(?: |$)|(?!(?:session|s|run)(?: |$))\S'
variables: [GOOSE_PATH_ROOT, CONTEXT_FILE_NAMES]
signature: '^ +__\( O\)>  ●|^  [━╌]{20} \d+% \S+/\S+$'
launch:
  providers: [ANTHROPIC, OPENAI, GEMINI, GOOGLE, OPENROUTER, DASHSCOPE, DEEPSEEK, MISTRAL, GROQ, XAI]
  resume: [--resume, --session-id, '{id}']
  # `s` is short for `session`, which is put in its place.
  drop: [s, -r, --resume, --session-id, --id, -n, --name, --path, --fork, --edit, --history]
  one_off: [run]
  switches: [-r, --resume, --fork, --edit, --history, --debug, --no-profile, -s, --interactive, -q, --quiet, --no-session]
  subcommand: session
layout:
  # The input stands under the gauge. Once it is sent, a blank row, a spinner or a question follows it.
  input: '^(?:(?<=\d[kM)]\n)|(?=> Enter to send))>(?P<text>(?: .*)?(?:\n(?![◐◓◑◒◆◇]  |  [✓⏳━╌]|Chat context cleared).+)*)\n\Z'
  input_hides: when_busy
  banner_on_clear: false
  placeholder: 'Enter to send|Press Ctrl\+C again|Interrupted, what should goose'
  dialog: '^◆  .*\n(?:[^│\n].*\n){0,3}(?:│.*\n)+└.*\n\Z'
  busy: 'Ctrl\+C to interrupt|goose is compacting'
  farewell: '^ *● session closed · .*\n+.*[$#%] ?.*\n\Z'
  killed: 'Killed.*\n.*[$#%] ?\n\Z'
blocks:
  - {role: banner, start: ' +(?=__\( O\)>)', more: ' +(?:\\____\)|L L) +'}
  - {role: chrome, start: '  (?:⏳ loading|✓ extensions|─{20,}$)|Cost: \$'}
  # What follows its end is the shell's.
  - {role: chrome, start: '.*Killed$(?=\n.*[$#%])|  ● session closed', until: ' +__\( O\)>|  [⏱━╌]'}
  - {role: turn_end, start: '  ⏱ '}
  # Old gauges stay on the screen. Only the last one is live.
  - {role: status, start: '  [━╌]{20} (?=\d+% )(?![\s\S]*?\n  [━╌]{20} )'}
  - {role: turn_end, start: '  [━╌]{20} (?=\d+% )'}
  - {role: command, start: '(?<=\d[kM)]\n)> (?=/[a-z?-]+(?: |$)|!)', after: [status, turn_end]}
  - {role: user, start: '(?<=\d[kM)]\n)> ', more: '(?![◐◓◑◒]  |  [✓⏳━╌⏱─])', after: [status, turn_end], wraps: anywhere}
  # `/compact` shows the ordinary spinner, under its answered question.
  - {role: status, start: '◇  Are you sure you want to (?=compact.*\n(?:.+\n)?│  Yes\n│\n+[◐◓◑◒]  )', more: '[^◐◓◑◒]'}
  - {role: status, start: '[◐◓◑◒]  '}
  - {role: chrome, start: '◇  ', more: '│|(?=.{1,40}$)(?!/compact|Chat context)\S'}
  - {role: chrome, start: '  Tool approval request', more: '    '}
  - {role: notice, start: '(?:/compact)?(?=Compaction complete$|Chat context cleared|Started a new session ·)', after: [command, output]}
  # An error ends its turn. One that cuts a reply short may start in the middle of a row.
  - role: notice
    start: '(?!    ).*?(?=(?:Ran into this error|Network error: |The provider refused this request).*\n(?:(?!  [⏱━╌─]).*\n){0,40}?Please (?:retry if you think|resend your message|try again|start a new session).*\n(?:.+\n)?\n*  [⏱━╌])'
    until: '  [⏱━╌]'
    wraps: anywhere
  - role: notice
    start: '(?:warning: |error: |Warning: )?(?=Please (?:check your account with your provider|add credits to your account)|The model returned an empty response\. Please|I.ve reached the maximum number of actions I can do|The error above was an exception we|Response reached the model.s output-token limit)'
    until: '  [⏱━╌─]|[◐◓◑◒·] '
    wraps: anywhere
  - {role: notice, start: '(?<=\n\n\n)error: (?=.*\n(?:(?!  [─⏱]).*\n){0,40}  ⏱)', more: '(?![◐◓◑◒·] |  )', wraps: anywhere}
  - {role: notice, start: '· ', more: '(?![◐◓◑◒·] |  |(?:error: )?Ran into this error)', wraps: anywhere}
  # Only the first line of an argument is indented, and a file's text may hold blank rows.
  - role: tool
    start: '  ▸ (?=(?:edit|write)$)'
    until: '(?<=\d lines\)\n)|(?<=\n\n)    (?:No match found|Found \d+ matches|Failed to )|  [⏱━╌─]|[◐◓◑◒·] |Killed$|(?:error: )?Ran into this error|warning: Please'
    wraps: never
  - {role: tool, start: '  ▸ ', more: '(?![◐◓◑◒]  )', wraps: never}
  - {role: output, start: '    ', more: '    ', after: [tool, output], paragraphs: true, wraps: never}
  - {role: output, start: '', after: [command], paragraphs: true, wraps: never}
  - {role: agent, start: '', after: [user, notice, agent, tool, output], paragraphs: true, wraps: anywhere}
actions:
  edit: '\A(?:edit|write)\n[\s\S]*^ *(?:Created|Edited|Wrote) (?P<path>.+) \(\d+ lines'
  failed: '^ *Command exited with code [1-9]'
  run: '\Ashell\n *command: (?P<command>.+)'
rules:
  - {id: cleared, kind: reset, in: [notice], match: '^Chat context cleared|^Started a new session ·'}
  - {id: compacting, kind: compaction, in: [status], match: '^goose is compacting|^compact this conversation'}
  - {id: compacted, kind: compaction, in: [notice], match: '^Compaction complete', outcome: done}
  - {id: compaction-failed, kind: compaction, in: [notice], match: '^Ran into this error trying to compact', outcome: failed}
  - {id: still-too-long, kind: ceiling, in: [notice], match: '^Unable to continue: Context limit', lasting: true}
  - {id: overflow, kind: ceiling, in: [notice], match: '^Context limit reached'}
  - {id: gauge, kind: ceiling, in: [status], match: '^(?P<used>\d+)% \S+/', used_at_least: 90}
  - {id: rate-limited, kind: rate_limit, in: [notice], match: '^Please (?:check your account|add credits)'}
  - {id: login, kind: api_error, in: [notice], match: '^(?:Ran into this error: )?Authentication (?:error|failed)', login: true}
  - {id: api-error, kind: api_error, in: [notice], match: '^(?:Ran into this error:|Network error|The provider refused|The model returned an empty|The error above was|Response reached the model)'}
  - {id: turn-limit, kind: waiting, in: [instead_of_reply, after_reply], match: '^I.ve reached the maximum number of actions'}
  - {id: permission, kind: waiting, in: [dialog], match: 'Goose would like to call[^?]*\?|Do you allow this tool call\?'}
  - {id: dialog, kind: waiting, in: [blocking_dialog], match: '\w[^?]{0,80}'}
  - {id: stopped, kind: api_error, in: [instead_of_reply], match: '\S', unless: '(?i)cancell?ed|interrupt|^Exceeded auto-compact|^I.ve reached', delay: 1}
