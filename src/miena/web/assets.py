"""Where the scripts and styles are. Their address changes with them, so browsers can keep them."""

import hashlib
from pathlib import Path

FOLDER = Path(__file__).with_name("static")
_CONTENT = b"".join(path.read_bytes() for path in sorted(FOLDER.glob("*.*")))
ADDRESS = f"/static/{hashlib.sha256(_CONTENT).hexdigest()[:12]}"
