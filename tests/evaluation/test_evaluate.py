import shutil
from dataclasses import replace

import pytest

from terradiff.evaluation.evaluate import evaluate
from terradiff.evaluation.predictor import Experiment
from terradiff.evaluation.reporting.protocol import Protocol
from terradiff.evaluation.reporting.report import compare_reports
from terradiff.options import Options
from tests.datasets.builders import write_mask_folders, write_whu_cdc
from tests.evaluation.fakes import install

QUICK = Protocol(meteor=False)


def test_two_evaluations_of_every_other_pair_can_be_tested(tmp_path, monkeypatch):
    model = install(monkeypatch)
    options = Options(gsd=1, steps=4, samples=2, seed=3)
    job = Experiment(write_whu_cdc(tmp_path), "val", options, every=2)

    good, blind = (
        evaluate(job, QUICK),
        evaluate(replace(job, options=replace(options, min_area=500)), QUICK),
    )
    differences = compare_reports(good, blind).differences

    assert [case.name for case in good.cases] == ["val_000000.png", "val_000002.png"]
    assert (len(set(model.levels)), len(model.levels)) == (4, 4 * 2 * len(model.seen))
    assert differences["masks"]["f1"].value == good.scores["masks"]["f1"].low == 100
    assert differences["masks"]["f1"].p == pytest.approx(0.001, abs=1e-4)
    assert compare_reports(good, good).differences["all"]["cider_d"].p == 1


def test_whatever_is_found_in_pairs_declared_unchanged_is_false(tmp_path, monkeypatch):
    install(monkeypatch, speaks=False)
    root = write_mask_folders(tmp_path / "data")
    job = Experiment(root, "val", Options(gsd=1))
    labelled = evaluate(job, QUICK)
    shutil.rmtree(root / "val/label")
    (root / "dataset.toml").write_text("unchanged = true")
    scores = evaluate(job, QUICK, tmp_path / "out").scores

    houses = sum(case.mask.objects.true for case in labelled.cases)
    assert labelled.scores["unchanged"]["false_objects_per_km2"].value == 0
    assert scores.keys() == {"unchanged"}
    assert scores["unchanged"]["flagged"].value == 50
    assert scores["unchanged"]["false_objects_per_km2"].value == pytest.approx(houses / 0.004096)


@pytest.mark.parametrize(("stated", "given"), [(1, None), (0.25, 1)])
def test_the_datasets_own_pixel_size_counts_unless_one_is_given(
    tmp_path, monkeypatch, stated, given
):
    install(monkeypatch, speaks=False)
    root = write_mask_folders(tmp_path)
    expected = evaluate(Experiment(root, "val", Options(gsd=1)), QUICK).to_json()
    (root / "dataset.toml").write_text(f"gsd = {stated}")
    assert evaluate(Experiment(root, "val", Options(gsd=given)), QUICK).to_json() == expected
