from pathlib import Path

import pytest

from tests.support.sites import EMBEDDINGS, SHOP, write


@pytest.fixture
def shop(tmp_path):
    return write(tmp_path / "shop", SHOP)


@pytest.fixture(scope="session")
def embedding_model():
    """Its folder."""
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(EMBEDDINGS, "onnx/model_quantized.onnx")
        return Path(hf_hub_download(EMBEDDINGS, "tokenizer.json")).parent
    except OSError as error:
        pytest.skip(f"{EMBEDDINGS} could not be downloaded: {error}")
