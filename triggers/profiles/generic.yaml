# Any other program. It knows the words that such programs share, but not their glyphs, their columns or who is speaking.
name: generic
layout:
  # Between two rules, in a bar that ends on a rule, or after a prompt sign on one of the last rows.
  input: '^ *[╭┌]?[─━▄]{10}.*\n(?:[ │┃]{0,4}(?:[>❯›*!$] ?|(?=\n)|(?=\w))(?P<text>.*(?:\n[ │].*){0,8}?)\n)(?=.{0,40}[─━▀]{10}).*\n(?=(?:.*\n){0,4}(?:(?: .*)?\n){0,10}\Z)|^ +┃\n(?: +┃.*\n){2,8} +╹▀.*\n|^ {0,3}(?:[a-z-]*>|[❯›])(?: .*)?\n(?=(?: *(?::::|[a-z-]+>).*\n)*(?:\n? +\S.*(?<![.?!])\n)?\Z)'
  input_hides: unknown
  dialog: '^[ │┃]*[❯›●>] ?\d\. (?:Yes|Allow|Keep trying|Switch|Stop|Trust).*\n(?:(?:[ │┃╰].*)?\n){1,10}\Z|^.*(?:\([Yy]\)es/\([Nn]\)o|[\[(][Yy]/[Nn][\])]).{0,40}\n\Z|^[ │┃]*Allow(?: once)? {2,}.*(?:Deny|Reject).*\n(?:.*\n){0,4}\Z'
  dialog_top: '^ *(?:╭?─{10,}╮?|.*(?:Would you like to|Permission required).*)$(?=(?:\n.*){0,16}\Z)(?![\s\S]*^[✦●•] \D)'
  busy: '(?i)(?:esc(?:ape)?|ctrl.c) (?:to )?(?:cancel|interrupt|stop)'
wording:
  prompt: '(?:[a-z-]*>|[❯›]) (?!\d\. )|(?:You|User): '
  command: '(?:(?:[a-z-]*>|[❯›]) (?:!|/(?:run|shell|bash|sh|test|git)\b)|! (?![A-Z]))'
  status: '(?:\W+ )?\d+% [\d.]+k?/\d+k$|[⠁-⣿◐◓◑◒◴◵◶◷]|[^"“]{0,140}(?i:(?:esc(?:ape)?|ctrl.c) (?:to )?(?:cancel|interrupt|stop))|[^\w\s]+ [^"“]{0,60}(?:…|\.\.\.) ?(?:\(?\d+s.*)?$|[^\w\s]+ [^"“]{0,60} · (?i:retrying)'
  hint: '(?i)tip\b|press |type (?:a|your|/)|please (?:re)?try|try again|https?://\S+$|.{0,60}\b(?:ctrl|shift|alt)[+-]\w+ (?:to|for) (?!see|expand|view)'
  error: '\[?(?:[\w.]+ ){0,3}[\w.]*(?:[Ee]rror|Exception|[Ff]ailed)(?: \(?\d{3}\)?| (?:during|after|while|with|from) [\w ]{1,30})?\]?(?::| ·| -) |ERROR\b|(?:HTTP )?[45]\d\d:? (?:[A-Z{]|status)'
  notice: '(?i)[✕✖✗✘×❌■⚠ℹ∷🚫!]|(?:\W+ )?\[?(?:(?:warning|important|notice): |(?:rate|usage|session|token|turn|context(?: window| length)?) limit(?:ed\b|(?: has been| was)? (?:reached|exceeded|hit))|too many requests|quota (?:exceeded|exhausted)|you(?:.ve| have)? (?:hit|reached|exceeded) (?:your|the)|retrying\b|reconnecting\b|(?:auto-? ?)?(?:compact|compress|condens|summari[sz])(?:ing|ed)\b(?: (?:the|your|old\w*|\d\S*|conversation|context|chat|history|session|messages|tokens|from|to|in)){0,7} ?(?:[^\w\s].{0,90})?$|(?:auto-? ?)?(?:compaction|compression|summari[sz]ation)(?: \w+ed| complete| in progress)?(?: successfully| in \d\S*)?(?:$| ?[^\w\s])|(?:(?:chat|conversation|context|session|history) ){1,2}(?:was |has been |successfully |automatically )*(?:compacted|compressed|condensed|summari[sz]ed)|(?:performing|starting|running|exceeded) (?:auto-?)?compact|(?:(?:this|the|your) )?(?:[^\s:]+ ){0,3}(?:maximum context|context (?:window|length) (?:is (?:almost |nearly )?full|exceeded)|prompt is too long|has hit a token limit|context of [\d,]+ tokens exceeds)|(?:reached|exceeded) (?:the )?max)'
  talk: '(?:^|[.,;] )I(?:.(?:ll|m|ve|d))? |\?$'
  tool: '\$ |(?:\W+ )?(?:[A-Z]\w+\(|(?i:bash|shell|ran|run|read|view|edit(?:ed)?|write|wrote|added|create[d]?|update[d]?|grep|search)(?:_?[Ff]ile)?:? +(?:\S*[./]\w|.*(?<![.?!:])$)|Applied edit|Commit [0-9a-f]{7}|\[[\w/-]+ [0-9a-f]{7,}\] )|[✓✔] +[A-Z]\w+  '
  item: '(?:[-*]|\d{1,2}[.)]) [A-Za-z`]\S* \w'
  checklist: '(?:[⎿└] *)?(?:\[[ x✓•~>]\]|[☐☑☒□◻◼○◐✔✓»]) [A-Z]\S* \S'
actions:
  edit: '(?i)\A(?:edit(?:ed)?|write|wrote|updated?|added|created?|applied edit to)(?:_?file)?[ (:]+(?:Writing to )?(?P<path>[\w./-]*\w\.[a-z]\w*)'
  read: '(?i)\A(?:read|view)(?:_?file)?[ (:]+(?P<path>[\w./-]*\w\.[a-z]\w*)'
  use: '\A(?P<tool>[A-Z]\w+(?=\()|(?i:bash|shell|grep|search)\b)[ (:]+(?P<about>.*?)\)?$'
  commit: '\A(?:Commit|\[[\w/-]+) (?P<sha>[0-9a-f]{7,})\]? (?P<subject>.+)'
relays: {match: '(?i)\A(?!.*(?:less than \d+%|\d+% (?:of|left)|limit (?:has |was )?reset ·|limit (?:has|was) reset|\bMCP\b))'}
rules:
  - {id: compaction-failed, kind: compaction, in: [notice], match: '(?i)^\W*(?:error: )?(?:(?:auto-? ?)?compaction failed|(?:failed to|error during) compact)', outcome: failed}
  - id: compacting
    kind: compaction
    in: [status, footer, notice]
    match: '(?i)^\W*(?:(?:auto-? ?)?(?:compacting|compressing|summari[sz]ing|condensing)(?:(?: \w+){0,2} (?:conversation|context|chat|history|session|messages)| ?(?:…|\.\.\.|\(|$))|(?:performing|starting|running|exceeded) (?:auto-?)?compact)'
  - id: compacted
    kind: compaction
    in: [notice]
    match: '(?i)^\W*(?:(?:(?:chat|conversation|context|session|history) ){1,2}(?:\w+ ){0,2}(?:compressed|compacted|condensed|summari[sz]ed)|(?:auto-? ?)?compacted|(?:auto-? ?)?compaction(?: complete| finished|$| [^\w\s]))|context\b.*\b(?:compacted|compressed) from:? \d'
    outcome: done
  - {id: turn-warning, kind: ceiling, in: [notice], match: 'Session at \d+ turns\W+approaching limit', lasting: true}
  - id: overflow
    kind: ceiling
    in: [notice]
    match: '(?i)context (?:window |length )?is (?:almost |nearly )?full|maximum number of (?:turns|tokens)|(?:hit a|exceeds the [\d,]+|session) token limit|max(?:imum)? (?:session )?(?:turns|steps|iterations)'
  - {id: rate-limit-retry, kind: rate_limit, in: [status, footer], match: '(?i)^(?=.*(?:retrying|reconnecting|attempt \d)).*(?:\b429\b|rate.?limit|too.many.req|quota|cooling down)'}
  - {id: limit-dialog, kind: rate_limit, in: [dialog], match: '(?i)usage limit reached|wait for limit to reset'}
  - {id: context-left, kind: ceiling, in: [footer, status], match: '(?i)(?:(?<=context )|(?<=context low \()|(?<=auto-compact: )|(?=\d+% (?:context left|until auto-compact)))(?P<left>\d+)%(?= (?:context )?left| remaining| until|$)', used_at_least: 90}
  - {id: context-used, kind: ceiling, in: [footer, status], match: '(?i)(?<![\d.])(?P<used>\d+)(?:\.\d+)?%(?: (?:context )?used|\)|/\d+k|(?: of | [\d.]+k/)\d+k)', used_at_least: 88}
  - {id: api-error, kind: api_error, in: [notice], match: '(?i)API Error|overloaded|service.?unavailable|internal.?server|at capacity|stream disconnected|(?:error|status|HTTP)\W{1,3}5\d\d\b'}
  - {id: retry, kind: api_error, in: [status, footer], match: '(?i)retrying(?: in \d|…| attempt| \(\d)|reconnecting\W+\d', delay: 4}
  - {id: question, kind: waiting, in: [dialog], match: '[^.?]{0,60}\?|Allow'}
