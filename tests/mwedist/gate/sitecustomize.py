"""Block a command at a specified file operation, so that a test can kill it there.

If this directory is on PYTHONPATH, Python imports this file at startup, and so does every worker.
The gate is closed while the directory $MWEDIST_TEST_GATE contains rule.json. The rule has an audit
event ("open" or "os.rename"), a glob for its path, and the number of such events to permit. Any
further event creates the file blocked-PID, and waits until the rule is removed.
"""

import json
import os
import sys
import time
from pathlib import Path

GATE_DIRECTORY = Path(os.environ["MWEDIST_TEST_GATE"])
RULE_PATH = GATE_DIRECTORY / "rule.json"


def acquire_permit(permit_count):
    """Return whether a permit was left. mkdir is atomic, so no two callers get the same one."""
    for permit_id in range(permit_count):
        try:
            (GATE_DIRECTORY / f"permit-{permit_id}").mkdir()
        except FileExistsError:
            continue
        return True
    return False


def handle_audit_event(event, arguments):
    if event not in ("open", "os.rename"):
        return
    path = Path(str(arguments[0] if event == "open" else arguments[1]))
    if path.parent == GATE_DIRECTORY:
        return
    try:
        # As bytes: importing the locale's codec opens a file, which would re-enter this hook.
        blocked_event, path_glob, permit_count = json.loads(RULE_PATH.read_bytes())
    except FileNotFoundError:
        return
    if event == blocked_event and path.match(path_glob) and not acquire_permit(permit_count):
        (GATE_DIRECTORY / f"blocked-{os.getpid()}").touch()
        while RULE_PATH.exists():
            time.sleep(0.02)


sys.addaudithook(handle_audit_event)
