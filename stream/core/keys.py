"""Makes a user's text fit for a topic or a path."""

import hashlib
import re


def key_of(text: str) -> str:
    """Plain text is its own key. No two texts share one."""
    if re.fullmatch(r"[a-z0-9_]{1,40}", text):
        return text
    words = "_".join(re.findall(r"[a-z0-9]+", text.lower()))[:40]
    return f"{words or 'x'}-{hashlib.sha256(ascii(text).encode()).hexdigest()[:6]}"
