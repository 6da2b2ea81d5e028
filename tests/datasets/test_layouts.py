import csv
import pickle
import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image

from terradiff.datasets import dataset as dataset_module
from terradiff.datasets.labels.captions import list_references
from terradiff.datasets.layouts import open_dataset
from terradiff.errors import DatasetError, TerradiffWarning
from tests.datasets import builders

pytestmark = pytest.mark.filterwarnings("error::terradiff.errors.TerradiffWarning")

PIXELS = np.zeros((4, 4), np.uint8)


def write_files(root, *names):
    for name in names:
        builders.save(root / name, PIXELS)
    return root


def names(dataset):
    return {split: [pair.name for pair in dataset.pairs(split)] for split in dataset.splits}


@pytest.mark.parametrize(
    ("write", "layout", "has"),
    [
        (builders.write_levir_mci, "LEVIR-MCI", {"masks", "captions", "roads"}),
        (builders.write_levir_cc, "LEVIR-CC", {"captions"}),
        (builders.write_whu_cdc, "WHU-CDC", {"masks", "captions"}),
        (builders.write_mask_folders, "folders", {"masks"}),
        (builders.write_listed_folders, "folders", {"masks"}),
        (builders.write_own_folders, "folders", {"masks", "captions"}),
    ],
)
def test_each_layout_gives_back_what_was_drawn(tmp_path, write, layout, has):
    dataset = open_dataset(write(tmp_path / "A" / "Données A [2024]"))
    assert (dataset.layout, dataset.splits) == (layout, ("train", "val"))
    assert dataset.classes == (("building", "road") if "roads" in has else ("building",))
    pairs = [*dataset.pairs("train"), *dataset.pairs("val")]
    for pair, drawn in zip(pairs, builders.draw_examples(roads="roads" in has), strict=True):
        assert pair.name == drawn.name
        np.testing.assert_array_equal(Image.open(pair.before), drawn.before)
        np.testing.assert_array_equal(Image.open(pair.after), drawn.after)
        if "masks" in has:
            np.testing.assert_array_equal(dataset.read_mask(pair), drawn.labels)
        else:
            assert pair.mask is None
        said = ([" ".join(words) for words in pair.captions], pair.changed)
        assert said == ((drawn.sentences, drawn.labels.any()) if "captions" in has else ([], None))


def test_levir_mci_without_roads_has_one_class(tmp_path):
    assert open_dataset(builders.write_levir_mci(tmp_path, roads=False)).classes == ("building",)


def test_captions_lead_the_search_to_a_rare_road(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset_module, "MASKS_SEARCHED_FOR_ROADS", 1)
    builders.write_own_folders(tmp_path)
    builders.save(tmp_path / "label/val_000002.png", PIXELS + 128)
    assert open_dataset(tmp_path).classes == ("building",)
    with (tmp_path / "captions.csv").open("a") as table:
        table.write("val_000002.png,val,a road is built\n")
    assert open_dataset(tmp_path).classes == ("building", "road")


def test_two_dates_are_enough(tmp_path):
    dataset = open_dataset(write_files(tmp_path, "images/test/A/x.png", "images/test/B/x.png"))
    assert names(dataset) == {"test": ["x.png"]}
    with pytest.raises(DatasetError, match="has no mask"):
        dataset.read_mask(dataset.pairs("test")[0])


def test_captions_of_a_split_without_images_are_passed_over(tmp_path):
    shutil.rmtree(builders.write_levir_mci(tmp_path, count=1) / "images" / "train")
    assert names(open_dataset(tmp_path)) == {"val": ["val_000000.png"]}


@pytest.mark.parametrize(("folder", "split"), [("survey", "all"), ("Validation", "val")])
def test_folders_without_splits_are_one_split(tmp_path, folder, split):
    root = write_files(tmp_path / folder, "Before/x.png", "After/x.png")
    assert names(open_dataset(root)) == {split: ["x.png"]}


def test_names_match_across_case_extension_and_accents_despite_litter(tmp_path):
    decomposed = unicodedata.normalize("NFD", "forêt 1.2")
    write_files(tmp_path / "Train", f"a/{decomposed}.JPG", "b/Forêt 1.2.tif", "Masks/forêt 1.2.png")
    for litter in (".DS_Store", "._forêt 1.2.JPG", "Thumbs.db", "x.jgw", "x.tif.aux.xml"):
        (tmp_path / "Train" / "a" / litter).touch()
    write_files(tmp_path, "__MACOSX/A/x.png", "__MACOSX/B/x.png")
    (tmp_path / "._captions.csv").touch()
    (tmp_path / "areas.csv").write_text("name,area\nx,1\n")
    (tmp_path / "Book1.CSV").write_text("file,caption\nFORÊT 1.2,a house\n", "utf-8-sig")
    dataset = open_dataset(tmp_path)
    assert names(dataset) == {"train": ["forêt 1.2.JPG"]}
    (pair,) = dataset.pairs("train")
    assert (pair.after.name, pair.mask.name) == ("Forêt 1.2.tif", "forêt 1.2.png")
    assert pair.captions == (("a", "house"),)


def test_each_split_folder_may_hold_its_own_captions(tmp_path):
    for split in builders.SPLITS:
        write_files(tmp_path / split, "A/1.png", "B/1.png")
        (tmp_path / split / "captions.csv").write_text(f"file,caption\n1.png,in {split}\n")
    dataset = open_dataset(tmp_path)
    assert [dataset.pairs(split)[0].captions for split in dataset.splits] == [
        (("in", "train"),),
        (("in", "val"),),
    ]


def test_a_list_from_windows_may_omit_extensions(tmp_path):
    builders.write_listed_folders(tmp_path)
    (tmp_path / "list/val.txt").write_bytes(b"\xef\xbb\xbfval_000001\r\n\r\nA\\val_000003.png \r\n")
    assert names(open_dataset(tmp_path))["val"] == ["val_000001.png", "val_000003.png"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["A/x.png", "A/y.png", "B/x.png"], r"B: has no image for y\.png"),
        (["A/x.png", "B/x.png", "B/y.png"], r"A: has no image for y\.png"),
        (["A/x.png"], r"B: has no image for x\.png"),
        (["A/x.png", "B/x.png", "B/x.jpg"], r"B: has several images named like x\.jpg"),
        (["x.png"], "holds no pairs"),
        ([], "cannot be read"),
    ],
)
def test_images_that_do_not_pair_up_are_refused(tmp_path, files, cause):
    with pytest.raises(DatasetError, match=cause):
        open_dataset(write_files(tmp_path / "data", *files)).pairs("all")


def test_an_unknown_split_is_refused_with_the_known_ones(tmp_path):
    with pytest.raises(DatasetError, match=r"no split 'test'.*train, val"):
        open_dataset(builders.write_mask_folders(tmp_path)).pairs("test")


def test_missing_labels_are_warned_of(tmp_path):
    write_files(tmp_path, "A/x.png", "B/x.png", "label/x.png", "A/y.png", "B/y.png")
    (tmp_path / "captions.csv").write_text("file,caption\ny.png,a house\nz.png,a road\n")
    with pytest.warns(TerradiffWarning) as caught:
        x, y = open_dataset(tmp_path).pairs("all")
    assert (x.captions, y.mask) == ((), None)
    assert [str(each.message).split(": ")[-1] for each in caught] == [
        "has no captions for x.png.",
        "has no mask for y.png.",
        "has no images for the captions of z.png.",
    ]


def test_terms_are_the_datasets_own_or_levirs(tmp_path):
    assert open_dataset(builders.write_whu_cdc(tmp_path / "whu")).terms == ""
    levir = builders.write_levir_cc(tmp_path / "levir")
    assert "Academic use only" in open_dataset(levir).terms
    (levir / "TERMS.txt").write_bytes(b"Ours.\r\nAsk first.\r\n")
    assert open_dataset(levir).terms == "Ours.\nAsk first."


def test_only_the_whole_levir_download_is_comparable(tmp_path, monkeypatch):
    whole = builders.write_levir_cc(tmp_path / "whole", size=256, count=1)
    assert "not comparable" in open_dataset(whole).caveat
    monkeypatch.setattr(dataset_module, "LEVIR_PAIRS", {"train": 1, "val": 1})
    assert open_dataset(whole).caveat == ""
    shrunk = builders.write_levir_cc(tmp_path / "shrunk", size=128, count=1)
    assert "not comparable" in open_dataset(shrunk).caveat
    assert open_dataset(builders.write_whu_cdc(tmp_path / "whu")).caveat == ""


def test_a_dataset_travels_to_a_loader_process(tmp_path):
    dataset = open_dataset(builders.write_levir_mci(tmp_path))
    assert pickle.loads(pickle.dumps(dataset)).pairs("val") == dataset.pairs("val")


@pytest.mark.real_data
def test_the_real_scenes_and_captions(real_data):
    levir = real_data / "levir"
    scenes = open_dataset(levir / "scenes")
    assert scenes.classes == ("building",)
    assert [len(scenes.pairs(split)) for split in scenes.splits] == [283, 32]
    cut = {
        row["filename"] for row in csv.DictReader((levir / "pairs.csv").read_text().splitlines())
    }
    said = [each for each in list_references(levir / "LevirCCcaptions.json") if each.name in cut]
    changed = [[each.changed for each in said if each.split == split] for split in scenes.splits]
    assert [(len(each), sum(each)) for each in changed] == [(2513, 1572), (445, 224)]
