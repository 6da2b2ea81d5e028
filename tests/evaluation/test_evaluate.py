from dataclasses import replace

import pytest

from terradiff.evaluation.evaluate import evaluate
from terradiff.evaluation.predictor import Job
from terradiff.evaluation.protocol import Protocol
from terradiff.evaluation.report import compare_reports
from terradiff.inference.sampling import Sampling
from tests.datasets.builders import write_whu_cdc
from tests.evaluation.fakes import install

QUICK = Protocol(meteor=False)


def test_two_evaluations_of_every_other_pair_can_be_tested(tmp_path, monkeypatch):
    model = install(monkeypatch)
    sampling = Sampling(steps=4, samples=2, seed=3)
    job = Job(write_whu_cdc(tmp_path), "val", gsd=1, sampling=sampling, every=2)

    good, blind = evaluate(job, QUICK), evaluate(replace(job, min_area=500), QUICK)
    differences = compare_reports(good, blind).differences

    assert [case.name for case in good.cases] == ["val_000000.png", "val_000002.png"]
    assert set(model.samplings) == {sampling}
    assert differences["masks"]["f1"].value == good.scores["masks"]["f1"].low == 100
    assert differences["masks"]["f1"].p == pytest.approx(0.001, abs=1e-4)
    assert compare_reports(good, good).differences["all"]["cider_d"].p == 1
