"""`${NAME}` from the environment, and settings that may hold a password or a key."""

import os
import re
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from onlinefc.errors import OnlinefcError

_REFERENCE = re.compile(r"\$\{(\w+)\}")
# Up to the last @, as people often leave @, / and ? unescaped in a password.
_PASSWORD = re.compile(r"://[^:/]*:(.*)@", re.DOTALL)
_CREDENTIAL = re.compile(r"(?i)(?:pass\w*|pwd|key|token|secret)=([^&;\s]+)")
_NOT_A_PORT = re.compile(r"(://[^:/@\[]*:)(?!\d+(?:/|$)|\$\{)[^@]*$")
_MASK = "***"


def expand(text: str) -> str:
    """The text with each `${NAME}` replaced by that variable of the environment."""
    return _REFERENCE.sub(lambda found: _variable(found[1]), text)


def _variable(name: str) -> str:
    if not os.environ.get(name):
        raise OnlinefcError(
            f"The environment variable {name} is not set, or is empty. cron and systemd do not "
            "read a shell's profile, so set it in the crontab or the unit."
        )
    return os.environ[name]


class Secret:
    """A URL or a key, as the user wrote it. It prints without its password, and `reveal` gives it.

    >>> url = Secret("postgresql://ann:hunter2@db/energy")
    >>> f"{url}", url.scrub("hunter2 is wrong")
    ('postgresql://ann:***@db/energy', '*** is wrong')
    """

    def __init__(self, written: str) -> None:
        self._written = written

    def reveal(self) -> str:
        """The text to connect with. A variable in the place of a URL's password is escaped."""
        password = _PASSWORD.search(self._written)
        start, end = password.span(1) if password else (0, 0)

        def value(found: re.Match[str]) -> str:
            text = _variable(found[1])
            return quote(text, safe="") if start <= found.start() < end else text

        return _REFERENCE.sub(value, self._written)

    def scrub(self, message: object) -> str:
        """Another library's message without the secret. Raise what holds it `from None`."""
        whole = self.reveal()
        parts = {
            whole.strip(),
            *_CREDENTIAL.findall(whole),
            *_CREDENTIAL.findall(unquote_plus(whole)),
        }
        for password in _PASSWORD.findall(whole):
            parts |= {password, *re.split(r"[@/:?#]", password)}
        parts |= {form(part) for part in parts for form in (unquote, quote, quote_plus)}
        text = str(message)
        for part in sorted(filter(None, parts), key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", _MASK, text)
        return text

    def __str__(self) -> str:
        text = self._written
        if "://" not in text:
            return text if _REFERENCE.fullmatch(text) else _MASK
        if password := _PASSWORD.search(text):
            text = text[: password.start(1)] + _MASK + text[password.end(1) :]
        # What stands in the place of a port is a password if the host was forgotten.
        return _NOT_A_PORT.sub(rf"\1{_MASK}", re.split("[?;]", text)[0])

    def __repr__(self) -> str:
        return f"Secret({str(self)!r})"
