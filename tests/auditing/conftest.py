from tests.store.conftest import past  # noqa: F401
