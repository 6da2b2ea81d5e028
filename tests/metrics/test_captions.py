import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from terradiff.metrics.captions import Corpus, caption_scores

WORDS = st.sampled_from(["a", "road", "house", "appears"])
SENTENCES = st.lists(WORDS, min_size=1, max_size=9)
PAIRS = st.tuples(st.lists(WORDS, max_size=9), st.lists(SENTENCES, min_size=1, max_size=4))


@given(st.lists(PAIRS, min_size=1, max_size=6))
def test_scores_equal_those_of_the_coco_code(pairs):
    bleu, rouge, cider = (
        pytest.importorskip(f"pycocoevalcap.{name}.{name}") for name in ("bleu", "rouge", "cider")
    )
    candidates, references = zip(*pairs, strict=True)
    ours = {index: [" ".join(words)] for index, words in enumerate(candidates)}
    truth = {index: [" ".join(words) for words in each] for index, each in enumerate(references)}
    expected = [
        *bleu.Bleu(4).compute_score(truth, ours, verbose=0)[0],
        rouge.Rouge().compute_score(truth, ours)[0],
        cider.Cider().compute_score(truth, ours)[0],
    ]

    scores = caption_scores(candidates, references)

    assert list(scores) == ["bleu1", "bleu2", "bleu3", "bleu4", "rouge_l", "cider_d"]
    assert list(scores.values()) == pytest.approx(100 * np.array(expected), abs=1e-6)


@pytest.mark.parametrize(
    ("candidate", "score", "expected"),
    [
        ("a b c d", "bleu4", 100),
        ("a a a a", "bleu1", 25),
        ("a b", "bleu2", 100 / np.e),
        ("a c b d", "rouge_l", 75),
        ("", "bleu1", 0),
        ("", "rouge_l", 0),
    ],
)
def test_worked_examples(candidate, score, expected):
    scores = caption_scores([candidate.split()], [[["a", "b", "c", "d"]]])
    assert scores[score] == pytest.approx(expected)


def test_each_pair_has_a_score_of_its_own():
    corpus = Corpus([[list("abcd")], [list("efgh")]])
    tally = corpus.tally([list("abcd"), list("abcd")])
    assert tally.pair_scores()["cider_d"] == pytest.approx([1000, 0])
