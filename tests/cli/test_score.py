import json
import shutil
from importlib.util import find_spec

import pytest

from tests.datasets.builders import NO_CHANGE, draw_examples, write_levir_cc, write_own_folders

VAL = [example for example in draw_examples() if example.split == "val"]
RIGHT = [(example.name, example.sentences[0]) for example in VAL]
LAZY = [(example.name, NO_CHANGE[2]) for example in VAL]


@pytest.fixture
def references(tmp_path):
    return write_levir_cc(tmp_path / "data") / "LevirCCcaptions.json"


@pytest.fixture
def save(tmp_path):
    def write(captions, name="captions.json", encoding="utf-8"):
        entries = [{"image_id": image, "caption": caption} for image, caption in captions]
        (tmp_path / name).write_text(json.dumps(entries), encoding)
        return tmp_path / name

    return write


@pytest.fixture
def score(cli, references):
    def run(*arguments, references=references):
        finished = cli("score", *arguments, "--references", references, "--no-meteor", "--json")
        assert finished.status == 0, finished.stderr
        return json.loads(finished.stdout)

    return run


def test_a_report_has_all_and_changed_pairs_beside_the_baseline(score, save):
    report = score(save(RIGHT))

    assert report["pairs"] == {"all": 4, "changed": 2, "facts": 4}
    assert report["all"]["bleu4"] == report["changed"]["rouge_l"] == report["facts"]["place"] == 100
    assert report["intervals"]["all"]["bleu4"] == [100, 100]
    assert report["distinct_captions"] == 3
    assert report["baseline"]["facts"]["change"] == 50
    assert report["baseline"]["all"] == score(save(LAZY))["all"]
    assert "not comparable with published" in report["notes"][0]


def test_captions_as_people_save_them_score_the_same(score, save):
    untidy = [(f"val\\B\\{name[:-4]}.JPG", f" {text.title()}. ") for name, text in RIGHT[::-1]]
    assert score(save(untidy, encoding="utf-8-sig")) == score(save(RIGHT))


def test_references_may_be_a_csv_file(score, save, tmp_path):
    table = write_own_folders(tmp_path / "own") / "captions.csv"
    assert score(save(LAZY), references=table)["all"] == score(save(LAZY))["all"]


def test_numeric_ids_are_those_of_the_coco_images(score, save, tmp_path):
    coco = {
        "images": [{"id": 7, "file_name": "x.png"}],
        "annotations": [{"image_id": 7, "caption": "Nothing is new here."}],
    }
    (tmp_path / "coco.json").write_text(json.dumps(coco))

    report = score(save([(7, "nothing is new here")]), references=tmp_path / "coco.json")

    assert (report["all"]["bleu4"], report["changed"]) == (100, None)
    assert report["baseline"]["caption"] == "nothing is new here"


def test_a_second_file_gives_a_paired_test(score, save):
    report = score(save(RIGHT), save(LAZY, "lazy.json"))

    gap = report["difference"]["changed"]["rouge_l"]
    assert gap["value"] == pytest.approx(100 - report["other"]["changed"]["rouge_l"])
    assert report["difference"]["facts"]["change"]["value"] == 50


def test_token_ids_make_unknown_words_alike(score, save, tmp_path):
    (tmp_path / "vocab.json").write_text('{"<UNK>": 1, "a": 4}')
    captions = save([(name, text.replace("house", "zebra")) for name, text in RIGHT])

    report = score(captions, "--protocol", "token_ids", "--vocabulary", tmp_path / "vocab.json")

    assert score(captions)["all"]["bleu4"] < report["all"]["bleu4"] == 100
    assert "protocol:token_ids@" in report["signature"]


def test_without_java_the_other_scores_go_on(cli, save, references, monkeypatch):
    monkeypatch.setenv("PATH", "")
    finished = cli("score", save(RIGHT), "--references", references)
    assert finished.status == 0
    assert "METEOR is unavailable: it needs" in finished.stdout
    assert ["BLEU-4", "100.00"] in [line.split()[:2] for line in finished.stdout.splitlines()]


def test_missing_extra_and_repeated_ids_are_named_together(cli, save, references):
    captions = [*RIGHT[1:], RIGHT[2], ("train_000001.png", "no change")]
    finished = cli("score", save(captions), "--references", references)
    assert (finished.status, finished.stdout) == (2, "")
    assert (
        "missing ids: val_000000.png; extra ids: train_000001.png; repeated ids: val_000002.png"
    ) in finished.stderr


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("[{", [], "is not valid JSON"),
        ("[]", [], "is not a list of captions"),
        ('[{"image_id": "a", "caption": null}]', [], "0.caption"),
        (None, ["--split", "test"], "give --split one of train, val"),
        (None, ["--split", "train"], "extra ids: val_000000.png"),
        (None, ["--protocol", "token_ids"], "Add --vocabulary"),
        (None, ["--vocabulary", "captions.json"], "Add --protocol token_ids"),
        (None, ["--protocol", "token_ids", "--vocabulary", "captions.json"], "not a vocabulary"),
        (None, ["absent.json"], "absent.json: cannot be read"),
    ],
)
def test_bad_input_is_explained(content, options, message, cli, save, references, monkeypatch):
    captions = save(RIGHT)
    monkeypatch.chdir(captions.parent)
    if content:
        captions.write_text(content)
    finished = cli("score", captions, "--references", references, *options)
    assert finished.status == 2
    assert message.lower() in finished.stderr.lower()


@pytest.mark.real_data
@pytest.mark.parametrize("protocol", ["words", "token_ids"])
def test_a_published_system_scores_as_in_the_coco_code(protocol, cli, real_data):
    folder = real_data / "scores"
    expected = json.loads((folder / "expected.json").read_text())[protocol]
    options = ["--references", real_data / "levir" / "LevirCCcaptions.json", "--json"]
    if protocol == "token_ids":
        options += ["--protocol", protocol, "--vocabulary", folder / "vocab.json"]
    # The jar is slow, and numbers take the same way through it as words.
    if protocol == "token_ids" or not (shutil.which("java") and find_spec("pycocoevalcap")):
        options.append("--no-meteor")
        expected = {name: scores | {"meteor": None} for name, scores in expected.items()}

    report = json.loads(cli("score", folder / "test_captions.json", *options).stdout)

    assert report["all"] == pytest.approx(expected["all"], abs=0.01)
    assert report["changed"] == pytest.approx(expected["changed"], abs=0.01)
    assert report["baseline"]["all"]["bleu4"] == pytest.approx(51, abs=0.5)
