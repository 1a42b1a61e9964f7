"""Refusals that a server answers with a status of their own."""

from cross3dvg.errors import InputError


class DeniedError(InputError):
    """The link, the worker or the task is not one that may be used."""


class ExpiredError(InputError):
    """The task is no longer this worker's."""


class UnconfirmedError(InputError):
    """It would take accepted descriptions out, and the owner has not agreed to that."""
