"""`kindle` works without the daemon's code."""

import subprocess
import sys

PROGRAM = """
import sys
from observer.cli.entry import main
for sys.argv[1:] in (["note", "open", "check the refunds", "--agent", "ada"], ["kindle", "ada"]):
    try:
        main()
    except SystemExit as ended:
        assert not ended.code
print("loaded:", [name for name in sys.modules if name.startswith("observer.daemon")])
"""


def test_kindle_imports_nothing_from_the_daemon(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        env={"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "check the refunds" in done.stdout.partition("Memory Bridge kept")[2]
    assert done.stdout.endswith("loaded: []\n")
