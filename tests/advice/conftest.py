import pytest


@pytest.fixture(scope="session")
def sticky():
    return (
        "bubble size: small; window size: none; mineralization: overloaded",
        "colour: 60% dark brown, 40% dark gray",
        "flow: sluggish",
    )
