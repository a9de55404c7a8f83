"""Training returns to Python now and then, which must change nothing."""

import pytest

import nngraph
from nngraph import gallery


@pytest.mark.parametrize("name", ["cmac", "xor", "kohonen", "elman"])
def test_an_epoch_at_a_time_gives_the_same_history_and_weights(name):
    whole, watched = (nngraph.load(gallery.FOLDER / f"{name}.yaml") for _ in range(2))
    assert whole.fit(epochs=5).loss == watched.fit(epochs=5, callback=lambda history: None).loss
    assert (whole.parameters == watched.parameters).all()
