"""The type of every `summary()`."""


class Summary(str):
    """Text that a prompt or a notebook shows as it is, with no quotes."""

    def __repr__(self) -> str:
        return str(self)
