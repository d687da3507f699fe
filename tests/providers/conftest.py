import pytest


@pytest.fixture(scope="session")
def ollama(tmp_path_factory):
    from tests.providers.live_ollama import running_ollama

    with running_ollama(tmp_path_factory.mktemp("ollama")) as url:
        yield url
