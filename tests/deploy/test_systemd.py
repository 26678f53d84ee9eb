"""The manual's systemd unit."""

import re
import subprocess
import sys
from pathlib import Path

from support.checkouts import ROOT
from support.servers import need


def test_systemd_finds_no_fault_in_it(tmp_path):
    manual = (ROOT / "docs/operations.md").read_text(encoding="utf-8")
    unit = re.search(r"```ini\n(# /etc/systemd/.*?)```", manual, re.S)[1]
    file = tmp_path / "sitewright.service"
    file.write_text(unit.replace("/srv/crawl/.venv/bin", str(Path(sys.executable).parent)))
    checked = subprocess.run([need("systemd-analyze"), "verify", file], capture_output=True, text=True)
    assert checked.returncode == 0 and file.name not in checked.stderr, checked.stderr
