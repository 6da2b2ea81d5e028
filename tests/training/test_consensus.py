import pytest

from terradiff.training.stages.consensus import Consensus


def test_the_caption_that_no_other_bears_out_counts_least():
    texts = ("two houses are built", "two houses appear", "the lake dries up")
    captions = tuple(tuple(text.split()) for text in texts)
    alone = (("a", "road"),)
    consensus = Consensus([captions, alone])
    weights = consensus.weights(captions)
    assert 0 < weights[2] < min(weights[:2])
    assert weights.mean() == pytest.approx(1)
    assert consensus.weights(alone).tolist() == [1]
