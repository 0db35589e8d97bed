"""The rules that find secrets, as data. fixtures/secrets.yaml has samples of each, and of text to leave alone.

A repeat that can fail is bounded, or starts only at the start of a word, so each rule's time is linear in its text.
"""

from typing import NamedTuple

from observer.redaction.values import Evidence


class SecretRule(NamedTuple):
    """The secret is the pattern's group `value`. Without that group, it is the value that follows the match."""

    kind: str
    cues: tuple[str, ...]  # the pattern is tried only on a line that has one of these within a word, in any case
    pattern: str  # verbose
    evidence: Evidence | None = None  # None: the group `name` tells
    prose: bool = False  # a sentence may go on here, so a plain word is not a secret


# These are masked even when the rest is not drawn yet.
COMMON_PREFIXES = r"""(?<![A-Za-z0-9])(?:
    [srp]k_(?:live|test)_[\w*-]* | whsec_\w+
  | sk-(?:(?:ant|proj|live|test|or|svcacct|admin)-[\w-]* | (?=[a-z]*[A-Z0-9])[\w-]{3,} | [\w-]{24,})
  | (?:AKIA|ASIA(?=[A-Z0-9]{4}))[A-Z0-9]* | AIza[\w-]* | ya29\.[\w.-]* | GOCSPX-[\w-]*
  | gh[pousr]_[A-Za-z0-9]* | github_pat_\w* | glpat-[\w.-]* | xox[abeprs]-[\w-]* | xapp-\d[\w-]*
  | (?:npm|hf|gsk|r8|dop_v1|shpat|sbp|lin_api)_(?=[a-z]*[A-Z0-9])[A-Za-z0-9]{6,} | xai-[A-Za-z0-9]{12,}
  | pypi-Ag[\w-]* | SG\.[\w-]{8,}[\w.-]* | eyJ[\w-]{6,}(?:\.[\w-]*){0,4} | AGE-SECRET-KEY-\w*
  | hooks\.slack\.com/services/[\w/]*
)"""

# These count only before a long body with a digit or a capital in it.
VENDOR_PREFIXES = """
    ops_ p8e- LTAI AKCp ATATT ATBB ATCTT ABSK bedrock-api-key- CLOJARS_ dapi doo_v1_ dor_v1_ dp.pt. dp.st. dp.sa. dp.ct.
    duffel_test_ duffel_live_ dt0c01. EZAK EZTK FLWSECK- FLWSECK_TEST- fio-u- fo1_ fm1a_ fm1r_ fm2_ glptt- glrt- gldt-
    glcbt- glft- glimt- glagent- gloas- glsoat- glffct- GR1348941 glc_ glsa_ hvs. hvb. hvr. HRKU- api_org_ ico- NRAK-
    NRII- NRJS- ntn_ secret_ sha256~ pplx- pscale_tkn_ pscale_pw_ pscale_oauth_ PMAK- pnu_ pul- rdme_ rubygems_ tk-us-
    xkeysib- xsmtpsib- sntrys_ sntryu_ shippo_live_ shippo_test_ shpca_ shppa_ shpss_ sgp_ sq0atp- sq0csp- EAAA sqp_
    squ_ sqa_ tfp_ xoxe. xoxc- xoxd- dckr_pat_ dckr_oat_ tskey- nvapi- tvly- figd_ nfp_ sb_secret_ lsv2_pt_ lsv2_sk_
    pcsk_ phx_ rnd_ bkua_ CCIPAT_ CFPAT- AVNS_ npg_ napi_ csk- vcp_ waka_ cio_ rzp_live_ rzp_test_ sk_prod_ rk_prod_
    pat-na1- pat-eu1- lin_oauth_ wandb_v1_ 1//0
"""
VENDOR_SHAPES = r"""(?<![A-Za-z0-9])(?:
    A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}            # 1Password
  | pat[A-Za-z0-9]{14}\.[a-f0-9]{20,}                 # Airtable
  | [\w~.]{3}\dQ~[\w~.-]{20,}                         # Microsoft Entra
  | (?:SK|key-|sk_|fc-|v1\.0-)[a-f0-9]{24,}[a-f0-9-]* # Twilio, Mailgun, ElevenLabs, Firecrawl, Cloudflare
  | [a-f0-9]{32}-us\d{1,2}                            # Mailchimp
  | (?:bot)?\d{8,12}:AA[\w-]{20,}                     # Telegram
  | [MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{25,}           # Discord
  | [A-Za-z0-9]{14}\.atlasv1\.[\w=-]+                 # Terraform
  | re_[A-Za-z0-9]{8}_(?=[a-z]{0,24}[A-Z0-9])\w{20,}  # Resend
  | (?:ABIA|ACCA)[A-Z2-7]{16}                         # AWS
)"""
SHORTEST_VENDOR_KEY = 16
RANDOM = r"(?<![A-Za-z0-9+/])(?<!sha\d\d\d-)(?<!SHA256:)(?<!h1:)[A-Za-z0-9+/]{32,}={0,2}"
RANDOM_URL_SAFE = r"(?<![\w+/-])(?!sha\d\d\d-)(?<!SHA256:)(?<!h1:)[\w-]{38,}"

COMMON_NAMES = ("pass", "pw", "secret", "token", "cred", "key", "auth")
NAMES = (*COMMON_NAMES, "psk", "pin", "sig", "salt", "pepper", "_pat", "hmac", "sid", "mnemonic", "cookie")
_NAME = r"(?<![\w.-])(?<!\d{12}:)(?P<name>[\w.-]{2,80}+)"
_SPOKEN = r"""\b(?P<name>(?:(?:api|access|secret|private|license|encryption|signing|master)\ )?
    \w{0,40}?(?:pass(?:word|wd|phrase|code)?|pwd?|secret|token|key|credentials?|creds|pin))\b[*`"']{0,3}"""
_ARGUMENTS = r"\b[^\n|;&]{0,300}?[ \t]"
_NO_FLAG = r"(?![-\s])"
_NEXT_ARGUMENT = rf"""(?:\ {{1,4}}{_NO_FLAG} | ["'],\ ?(?=["'][^-]))"""  # on a command line, or in a list

RULES = (
    SecretRule(
        "assignment",
        NAMES,
        rf"""{_NAME} (?:\\?["'`\]*]){{0,3}}
        (?:\ ?:\ ?&?(?:str|string|String|SecretStr)|\ string)? [ \t]{{0,40}}
        (?P<sign>:=|=>|\?=|[!=]==?(?=\ ?["'])|=|:(?!:|//)|->(?=\ )|→) (?:\*\*(?=\ ))? [ \t]{{0,40}}""",
    ),
    SecretRule("flag", NAMES, rf"(?<![\w-])(?P<name>--?[A-Za-z][\w-]{{1,60}}+){_NEXT_ARGUMENT}", prose=True),
    SecretRule(
        "user and password flag",
        ("curl", "-u", "--auth", "http"),
        rf"""(?:\b(?:curl|http){_ARGUMENTS}-(?:[a-zA-Z]{{0,4}}[uU]|a)\ ? | \bcurl{_ARGUMENTS}--(?:proxy-)?user[\ =]
          | (?m:^)\ {{0,20}}(?:-u|--user)\ (?![a-z]{{1,20}}:[a-z]{{1,20}}(?!\S)) | \ --auth[\ =])
        (?P<quote>["'])?(?!\d+:\d|\$\()[^\s:"']{{0,100}}:(?!//)(?P<value>(?(quote)[^"'\n]|[^\s"'`])+)""",
        Evidence.CERTAIN,
    ),
    SecretRule(
        "command",
        ("login", "pass", "mongo", "redis-cli", "sql", "mariadb", "ldap", "zip", "mosquitto", "keygen"),
        rf"""(?<!\w)(?: (?:mysql|mariadb)\w{{0,8}}{_ARGUMENTS}-p
          | (?<!-)(?:--requirepass|-(?:store|key)pass|-pass(?:in|out)?\ pass:)\ ?
          | (?:\w\ login|mongo(?:sh|dump|restore|export|import)?(?=\ -|\ mongodb)){_ARGUMENTS}(?:-p|--password)[\ =]
          | (?<=\ )login{_ARGUMENTS}(?:-p|--password)[\ =] | sshpass\ -p\ ? | redis-cli{_ARGUMENTS}(?:-a|--pass|AUTH)\ +
          | (?:sqlcmd|zip|unzip|mosquitto_[ps]ub){_ARGUMENTS}-P\ ? | ldap[a-z]{{3,8}}{_ARGUMENTS}-w\ +
          | ssh-keygen{_ARGUMENTS}-N\ + | htpasswd\ -[a-zA-Z]{{0,3}}b[a-zA-Z]{{0,3}}\ \S{{1,200}}\ \S{{1,80}}\ +
        ){_NO_FLAG}""",
        Evidence.CERTAIN,
    ),
    SecretRule(
        "Oracle login",
        ("sqlplus", "expdp", "impdp", "sqlldr", "jdbc:oracle"),
        r"""(?:\b(?:sqlplus|expdp|impdp|sqlldr)(?:\ -\w{1,10}){0,4}\ (?:userid=)?|jdbc:oracle:\w{1,8}:)
        \w{1,60}/(?P<value>[^\s@]+)""",
        Evidence.CERTAIN,
    ),
    SecretRule(
        "password in a URL",
        ("://",),
        r"://[^\s/:]{0,100}:(?!\d{1,5}[/?\#]|(?i:port)\b)(?P<value>[^\s/\"'`]{1,200}|[^\s@\"'`]{1,80})@(?=[\w\[$<{]|$)",
        Evidence.CERTAIN,
    ),
    SecretRule(
        "half-drawn URL",
        ("://",),
        r"""(?m:(?<!http)(?<!https)(?<!ws)(?<!wss)://[^\s/:@\[]{0,100}:(?![\d$<{]|(?i:\w{0,20}port))
        (?P<value>[^\s/@]{3,200}+)$)""",
        Evidence.PASSWORD,
    ),
    SecretRule(
        "token as a URL's user", ("://",), r"://(?P<value>[\w.~%+=-]{12,400}+)(?::[\w-]{0,20})?@", Evidence.HINT
    ),
    SecretRule("long user in a URL", ("://",), r"://(?=[\w-]{0,60}?\d{3})(?P<value>\w{16,400}+)@", Evidence.TOKEN),
    SecretRule("data source", ("@tcp(",), r"\w:(?P<value>[^\s:]{1,100})@tcp\(", Evidence.CERTAIN),
    SecretRule(
        "query",
        ("key=", "sig=", "signature="),
        r"[?&;](?i:key|sig|[\w-]{0,12}signature)=(?=[^\s&]{12})",
        Evidence.TOKEN,
        True,
    ),
    SecretRule("code in a query", ("code=",), r"[?&]code=", Evidence.HINT),
    SecretRule(
        "webhook",
        ("hook",),
        r"""(?:discord(?:app)?\.com/api/webhooks/\d{1,30}|hooks\.slack\.com/(?:workflows|triggers)
        |office\.com/webhookb2|hooks\.zapier\.com/hooks/catch)/(?P<value>[\w/@-]+)""",
        Evidence.CERTAIN,
    ),
    SecretRule(
        "authorization",
        ("bearer", "authorization"),
        r"""(?i:\bbearer|authorization["']?[:=,]\ {0,4}["']?[a-z-]{3,12})\ {1,4}""",
        Evidence.TOKEN,
        prose=True,
    ),
    SecretRule(
        "cookie",
        ("cookie", "curl"),
        r"""(?:(?i:cookie)["']?\ ?[:=]|--cookie|\ -b)\ {0,4}["']?
        (?P<value>[\w.-]{1,60}=(?=[^\n"']{0,200}?[\w%.+/-]{8})[^\s;"']*
          (?:;\ ?(?!(?i:path|domain|expires|max-age|samesite)=)[\w.-]{1,60}=[^\s;"']*)*)""",
        Evidence.CERTAIN,
    ),
    SecretRule(
        "SQL",
        ("identified", "password"),
        r"""(?i:\bidentified\ (?:with\ \w{1,40}\ )?by\ (?:password\ )?(?=["']) | \bpassword\ ?\((?=')
          | \b(?:user|role|login|with|encrypted)\ (?:\S{1,60}\ )?password\ (?=')
          | \bset\ password\ for\ \S{1,80}\ =\ (?=')) | IDENTIFIED\ BY\ (?!PASSWORD)""",
        Evidence.CERTAIN,
    ),
    SecretRule(
        "XML element",
        NAMES,
        r"""<(?P<name>[\w:.-]{2,60}+)(?:\ [^<>\n]{0,100})?>(?:<!\[CDATA\[)?
        (?P<value>[^<\n]{1,4000}?)(?:\]\]>)?</""",
    ),
    SecretRule(
        "netrc",
        ("password",),
        r"(?:\b(?:machine\ \S{1,100}|default)\s{1,8}login\ \S{1,100}|\bmachine\ [\w-]{1,60}\.\S{1,100})\s{1,8}password\ {1,8}",
        Evidence.CERTAIN,
    ),
    SecretRule(
        "setting",
        COMMON_NAMES,
        rf"(?m:^[ \t]{{0,20}}|\b(?:ENV|ARG|set|setx|setenv|-g?x)\ ){_NAME}[ \t]{{1,40}}"
        rf"(?=(?m:\S{{4,400}}+[ \t]{{0,200}}$)|[\"'])",
        prose=True,
    ),
    SecretRule("pgpass", (":5432:",), r":5432:[\w*-]{1,64}:[\w*-]{1,64}:(?P<value>\S+)", Evidence.CERTAIN),
    SecretRule(
        "password hash",
        ("$2", "$argon", "$6$", "$apr1"),
        r"(?P<value>\$(?:2[aby]|argon2id|6|apr1)\$[\w$=,./+]{20,})",
        Evidence.CERTAIN,
    ),
    SecretRule(
        "prose",
        (*COMMON_NAMES, "pin"),
        rf"""(?i:{_SPOKEN}
          (?:\ (?:for|of|on|to|in|at|from|i|we|you)(?:\ [^\s,;:]{{1,40}}){{1,5}}?)??
          (?:(?:\ (?:is|was|are|to|be|as|[-\u2013\u2014])|'s)
        (?:\ (?:now|still|just|currently|(?:set|changed|reset)\ to))?:?|:)\ {{1,4}})""",
        prose=True,
    ),
)
