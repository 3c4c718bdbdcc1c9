import os
import subprocess
import sys
from pathlib import Path

import fastrec as fr


def test_the_manual_leads_from_exports_to_a_server_that_takes_up_the_nightly_fit(tmp_path):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(Path(fr.__file__).parents[1]),
    }
    script = Path(__file__).parents[1] / "going_live.py"
    subprocess.run([sys.executable, script], cwd=tmp_path, env=environment, check=True)
