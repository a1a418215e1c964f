import gc

import pytest


@pytest.fixture(autouse=True, scope="module")
def _free_pages():
    """PDFium complains at exit of pages that the garbage collector has not reached."""
    yield
    gc.collect()
