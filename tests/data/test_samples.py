import numpy as np
import pytest

from nngraph.data.samples import Samples, boundaries, split


@pytest.mark.parametrize("seed", range(5))
def test_a_split_is_seeded_complete_and_gives_each_class_its_share(seed):
    samples = Samples(np.arange(100.0)[:, None], np.eye(3)[np.repeat([0, 1, 2], [60, 30, 10])])
    kept, held = split(samples, 0.3, seed)
    assert held.targets.sum(axis=0).tolist() == [18, 9, 3]
    assert sorted([*kept.inputs[:, 0], *held.inputs[:, 0]]) == list(range(100))
    assert np.array_equal(held.inputs, split(samples, 0.3, seed)[1].inputs)
    assert not np.array_equal(held.inputs, split(samples, 0.3, seed + 1)[1].inputs)


def test_sequences_are_held_out_whole():
    lengths = [1, 2, 3, 4]
    rows = np.repeat(lengths, lengths)[:, None] * 1.0
    for part in split(Samples(rows, rows, boundaries(lengths)), 0.5, 0):
        own = np.diff(part.starts)
        assert len(own) == 2 and part.inputs.ravel().tolist() == own.repeat(own).tolist()


def test_a_lone_sequence_gives_its_end_with_a_warm_start():
    rows = np.arange(10.0)[:, None]
    kept, held = split(Samples(rows, rows, boundaries([10])), 0.2, 0)
    assert kept.starts.tolist() == [0, 8] and np.array_equal(held.inputs, rows)
    assert np.isnan(held.targets[:8]).all() and held.targets[8:].tolist() == [[8], [9]]
