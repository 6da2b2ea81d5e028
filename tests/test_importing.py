import os
import subprocess
import sys

PROGRAM = """
import os
before = dict(os.environ)
from terradiff import Result, compare
print(before == dict(os.environ))
"""


def test_importing_leaves_the_environment_alone(tmp_path):
    foreign = dict.fromkeys(("PROJ_LIB", "PROJ_DATA", "GDAL_DATA"), str(tmp_path))
    own = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], env=own | foreign) == b"True\n"
