"""`make run`: QGIS with the plugin and Georgia's counties, in a profile that is thrown away."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from georgia import write_counties
from package import throwaway_profile

with TemporaryDirectory() as folder:
    home = throwaway_profile(Path(folder))
    command = ["qgis", "--nologo", "--noversioncheck", "--profiles-path", str(home)]
    sys.exit(subprocess.call([*command, *sys.argv[1:], str(write_counties(home))]))
