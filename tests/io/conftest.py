from tests.io.hints import _hints_are_right  # noqa: F401
