from collecting import database, open_project  # noqa: F401
