# Each cue is a list of regular expressions, one a line, matched on whole words of lower-cased text.
# A user adds plain phrases under `cues:` in config. No cue belongs to one project or one conversation.

## What a user's sentence is called. A mistake here becomes an order, so these are few and plain.

# Skipped at the start of a sentence.
filler: |
  ok(?:ay|ey)?|k+|so|and|but|also|now|then|well|oh|ah|hm+|ugh|lol|ha(?:ha)*|huh|wow|right|alright|anyway|btw|plus
  hey|hi|hello|morning|sorry|please|pls|just|actually|first|next(?! one)|finally|maybe|perhaps|basically|again
  great|good|nice|cool|perfect|awesome|excellent|thanks|thank you|thx|ty|cheers|fine|yes|yeah?|yep|yup|sure|agreed
  (?:sounds|looks) (?:good|right|great|fine)|makes sense|lgtm|that works|i think|i guess|i'?m thinking
assent: |
  y|yes|yeah?|yep|yup|ok(?:ay|ey)?|k+|sure|fine|agreed|please|approved?|lgtm|(?:sounds|looks) (?:good|right|great|fine)
  makes sense|alright
thanks: |
  thanks|thank you|thx|ty|cheers|great|perfect|awesome|nice|cool|excellent|works|worked|谢谢
# The whole of a message that adds nothing of its own.
go_ahead: |
  (?:let'?s |please )?(?:go|go on|go ahead|go for it|carry on|continue|proceed|keep going|resume|start|ship it|do)(?: please| then| now)?
  (?:let'?s |please |go ahead and )?(?:do|fix|apply|implement|make|try|add|run) (?:it|that|this|them|both|all|so|those|these|(?:the|those|these|that) (?:plan|changes?|edits?|rest|fix(?:es)?))(?: all| please| now| then)?
  (?:try|do it) again|retry|next(?: one| step)?|do step \d|continue from where you left off|y|继续|好的?|可以|是的?
choice: |
  (?:no,? )?(?:(?:let'?s )?(?:go with|use|do|take) )?(?:(?:option|number|approach) )?(?:#?\d|[a-d]|the (?:other|first|second|third|last|former|latter)(?: one| option)?)(?: please)?
verb: |
  add|adjust|address|allow|analy[sz]e|apply|assemble|audit|avoid|benchmark|bring|build|bump|cache|call|cap|change|check|clean|cleanup
  clear|close|combine|comment|commit|compare|complete|configure|consolidate|convert|copy|correct|count|cover|create|cut|debug|decouple
  define|delete|deploy|design|detect|disable|display|do(?! (?:you|we|i|they|not|n't))|document|double.check|download|draft|drop|edit|enable|ensure
  evaluate|expand|export|expose|extend|extract|fetch|figure|fill|filter|find|finish|fix|follow|format|generate|get|give|group|guard|handle|help
  hide|hook|implement|import|improve|include|increase|inline|insert|inspect|install|integrate|introduce|investigate|limit|link|list|load|log
  look|lower|make|mark|measure|merge|migrate|modify|move|normali[sz]e|open|optimi[sz]e|parse|pass|patch|pick|pin|plan|polish|populate|port|prepare
  prevent|print|process|profile|propose|prune|publish|pull|push|put|raise|read|reapply|rebase|rebuild|receive|record|redo|reduce|refactor|reflect|register|reject
  release|remove|rename|render|reorder|reorgani[sz]e|repair|replace|reply|report|reproduce|rerun|research|reset|resolve|respond|restore|restructure
  retry|return|reuse|revert|review|revise|rework|rewrite|round|run|save|scaffold|scan|search|send|separate|set|setup|show|simplify|skip|sort|spawn
  speed|split|squash|stage|start|stop|store|strip|support|swap|switch|sync|synthesi[sz]e|tackle|take|teach|test|tidy|trace|track|translate|trim|try
  tune|turn|tweak|undo|unify|update|upgrade|upload|use|validate|verify|wire|work|wrap|write
# Anywhere in a sentence.
polite_request: |
  (?:can|could|would|will) (?:you|u)(?! (?:tell|explain|remind))|please|pls|should be able to|needs? (?:fixing|adding)
# At the start of a clause.
request: |
  (?:can|could|would|will|shall) (?:you|u|we)(?! (?:tell|explain|remind))|please|let'?s|lets|we (?:need|want|should|have to|must)|we're (?:adding|going to)
  i(?: would|'?d) like|i (?:need|want)(?! to know)|you (?:need to|should)|help me|back to|how about
  same (?:thing|again|job|for)|your (?:task|job) is|the goal is|is there a way (?:we|to)|time to
# Asks for words, not for work.
inquiry: |
  explain|describe|tell me|show me|talk me|walk me|remind me|give me the|summari[sz]e|be honest|what|what's|whats|why|how|which|where|when|who
  is|are|was|were|does|did|do (?:you|we|i)|should (?:i|we)|would (?:i|it)|can i|have you
deferral: |
  for later|not now|(?:do|fix|handle|add|leave) (?:that|it|this|them) later|later on|at some point|remind me to|can wait
  leave (?:it|that|them|this) (?:till|until)|(?:once|when|after) (?:everything(?:'s| is)?|we'?re (?:done|finished))
  at the very end|on the backlog
# Takes back a rule that the sentence names.
cancel: |
  (?:forget|ignore|disregard|scrap|scratch|take back|never ?mind) (?:about )?(?:what i (?:said|told you)|(?:the|my|that) (?=(?:\S+ ){0,4}rule))
  (?:drop|lift(?:ing)?|cancel) (?:the|my|that) (?=(?:\S+ ){0,4}(?:rule|ban))|no longer (?:applies|holds|stands|off.limits)|is lifted
  (?:doesn'?t|does not) apply any ?more|changed my mind
# Lifts a rule if it allows just what the rule forbids.
permission: |
  you (?:can|may)(?! (?:not|never|only))|feel free to|(?:it'?s|is) (?:ok|okay|fine) (?:to|now)|you'?re (?:allowed|free) to|you have (?:my )?permission|fair game
  (?:you )?(?:don'?t|do not|no longer) (?:need|have) to|no need to
# Keeps a sentence from being a standing rule.
temporary: |
  for now|for the moment|for the time being|yet|until|till|right now|this time|this once|for this (?:task|one|change|fix|pr)|here|today
# At the start of a clause, or after `and` or `but`.
rule_opening: |
  (?:don'?t|do not|never)(?! (?:worry|know|think|see|understand|forget|care|mind|get|bother|have|seem|like|really|remember|feel|need|want|we|you|i|they|\w{3,}[^e\W]ed|\w+[^isu\W]s|heard|seen|knew|thought|been|had)\b)
  (?:i would |i'd )?stay (?:away|out)|always(?! (?:\w+ed|\w+[^s\W]s|been|thought|the|a)\b)|avoid \w+ing|hands off|under no circumstances|whatever you do
  no new (?:dependencies|packages|libraries)|(?:ask|check with) me (?:first|before)|wait for my (?:go-ahead|approval|ok|okay|sign-off|review|permission)|leave .{1,50} (?:alone|untouched)|keep (?:\w+ ){1,3}(?:under|below) \d+
rule_anywhere: |
  you must(?! have| be| mean)|must (?:never|always|not)|mustn'?t|(?:should|shall) (?:never|always|not \w+ \w+ ever)|(?:we|you) should(?: not|n't) (?:touch|change|modify|use|commit|push|add)|(?:is|are) off.limits
  from now on|going forward|(?:i|we) never want|i (?:don'?t|do not) want you to|(?<!if )(?:everything|anything|whatever) (?:\w+ ){0,3}(?:has to|must)
  every (?:new )?(?:\S+ ){1,10}(?:must|has to|needs to)|(?:house|ground|golden|standing) rule|(?:we|i) (?:don'?t|do not) want any
# At the start of a clause.
user_decision: |
  (?:let'?s|lets|we'?ll|we will) (?:just )?(?:go with|use|stick with|stick to)|(?:i|we)(?:'ve| have)? decided
  use \S+(?: \S+){0,3}(?: instead of| rather than|, not)
# A line that ends in a colon and has one of these introduces somebody else's words.
paste_lead: |
  logs?|output|errors?|trace(?:back)?|says?|said|wrote|got|get(?:ting)?|shows?|prints?|message|e-?mail|ticket|issue|feedback|review|comments?|report|pasted?|file|readme|fail\w*

## What an agent's sentence is called

empty_reply: |
  done|ok(?:ay)?|sure|yes|yep|no|right|agreed|perfect|great|excellent|good|understood|got it|noted|fixed|corrected|absolutely|certainly|of course|interesting
  (?:good|great|nice) (?:catch|call|question|point|idea)|you'?re (?:absolutely )?(?:right|welcome)|no response requested|all (?:done|set|green)|summary|(?:i )?apologi[sz]e.*
  here(?:'s| is| are) (?:a |the |my )?(?:quick )?(?:summary|what|analysis|breakdown|result).*|let me know if .*|now i (?:have|see|understand) .{0,30}
# The agent says what it is about to do. That is neither a result nor an open item.
narration: |
  let me(?! know)|let's|(?:i'?m|i am) (?:now |also |just )?(?!going with|ruling)\w+ing|i (?:also |still )?need to(?! know)|now,? i'?(?:ll|m)|i can see|^now (?:add|update|fix|run|check|create|remove|write|the|for)
pending: |
  still (?:needs?|has to|have to|to (?:do|come|be)|open|missing|pending|unfixed|outstanding)|(?:is|are|comes?) next|next,? i(?:'ll| will)|left to do
# The whole of a heading, or of a line that leads into a list.
pending_heading: |
  (?:the )?(?:next steps?|still (?:open|to do|to come)|remaining(?: work| items| tasks| steps)?|to-?do|outstanding|open items|not done(?: yet)?|what'?s left|left to do)
# Says that the whole of the work is done, and not merely a part.
finished: |
  (?:all|everything)(?: is|'s)? (?:done|finished|complete)|done(?=[.!]?$)|nothing (?:is )?left to do
  (?:the (?:task|work|plan|job)|every \w+(?: of the \w+)?|all (?:\w+ )?(?:steps|tasks|items)) (?:is|are) (?:now )?(?:done|complete|finished)
done: |
  added|fixed|updated|created|removed|implemented|wrote|changed|renamed|moved|committed|pushed|merged|replaced|deleted|opened
  done|finished|completed?|closed|resolved|reverted|pass(?:es|ed|ing)?|green|works|now
# Any of these keeps a reply from counting as proof that the work is finished.
not_done: |
  but|except|however|fail\w*|broken|errors?|not|\w+n't|cannot|unable|\w+'ll|i'd|will|would|should|could|if|once|next|then|later|still|yet|remain\w*|todo|so far|for now|part|first

## What is worth quoting. A mistake here costs a line, so these are broad.

# The user may be setting a limit, or putting something off.
limit: |
  don'?t|do not|never|always|ever|must|mustn'?t|avoid|stop \w+ing|hold off|no need|not allowed|off.limits|read.only|only|without|verbatim|remember|important|careful
  ha(?:s|ve) to|needs? to (?:be|stay|remain|work|run|match)|should(?:n'?t| not| stay)|can'?t (?:use|have|change)|keep|stick (?:to|with)|leave|stuck (?:on|with)|on purpose|ignore
  rather|prefer\w*|policy|convention|rule|standard|any(?:thing|where)|every(?:thing|where)|whenever|(?:every|each) time|before (?:any|every|each)|in (?:the )?future|no (?:new|more|other)
  later|some ?day|eventually|afterwards|before i forget|after that|park|not yet|told you|i said|wait|unless|until|instead|no longer|any ?more|scrap|forget
  nie(?:mals)?|immer|nicht|jamais|toujours|nunca|siempre|sempre|никогда|всегда|нельзя|不要|不能|必须|禁止|永远|以后|ないで|必ず|禁止|절대|항상

## Words that say nothing about the subject

stop_word: |
  a|an|the|and|or|but|so|if|then|than|that|this|these|those|it|its|is|are|was|were|be|been|being|am|do|does|did|done|to|of|in|on|at|by|for|from|with|as|into|about
  i|me|my|we|us|our|you|your|they|them|their|he|she|there|here|what|which|who|when|where|why|how|not|no|yes|can|could|would|should|will|shall|may|might|must|has|have|had
  now|just|also|too|very|still|yet|only|all|any|some|each|both|one|two|more|other|same|next|first|last|left|leaves?|remains?|up|out|off|over|after|before|until|again|btw
  please|ok|okay|let|lets|need|needs|want|wants|make|makes|get|go|use|add|adds|added|fix|fixed|thing|things|anything|everything|bit|way|like|said|actually|never|always|dont|while|comes?|far|open|idea|touch|change|edit|modify|rule
