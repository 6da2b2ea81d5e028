import json

from tests.datasets.builders import write_levir_mci, write_mask_folders


def test_a_sound_dataset_is_described(cli, tmp_path):
    finished = cli("audit", write_levir_mci(tmp_path))
    assert (finished.status, finished.stderr) == (0, "")
    assert finished.stdout.startswith("Layout: LEVIR-MCI\nTerms: Academic use only")
    assert "changed pairs: 2 of 4" in finished.stdout
    assert "road: in 2, on 6.25% of all pixels" in finished.stdout
    assert finished.stdout.endswith("No problems.\n")


def test_the_text_shows_some_problems_and_the_json_all(cli, tmp_path):
    write_mask_folders(tmp_path, count=7)
    for image in (tmp_path / "val" / "B").iterdir():
        image.unlink()
    text, document = cli("audit", tmp_path), cli("audit", tmp_path, "--json")
    assert text.status == document.status == 0
    assert "Missing image: 7\n  val/B/val_000000.png is missing\n" in text.stdout
    assert text.stdout.endswith("val_000004.png is missing\n  and 2 more, which --json lists\n")
    files = [problem["file"] for problem in json.loads(document.stdout)["problems"]]
    assert files == [f"val/B/val_{index:06}.png" for index in range(7)]


def test_a_folder_that_is_no_dataset_exits_2(cli, tmp_path):
    finished = cli("audit", tmp_path)
    assert (finished.status, finished.stdout) == (2, "")
    assert f"{tmp_path}: holds no pairs of images" in finished.stderr
