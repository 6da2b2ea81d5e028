import json

import pytest

from terradiff.datasets.labels.captions import References, list_references
from terradiff.errors import DatasetError
from tests.datasets.builders import write_levir_cc

HOUSE, ROAD, SAME = ("a", "house", "appears"), ("a", "road", "a", "shed"), ("no", "change")
EXPECTED = [
    References("one.png", (HOUSE, ROAD), True, None),
    References("two.png", (SAME,), False, None),
]
CLEAN = 'filename,caption\none.png,A house appears.\none.png,"a road, a shed"\ntwo.png,No change\n'
TABLES = {
    "clean": CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": "filename;caption\none.png;a house appears\none.png;a road, a shed\n"
    "two.png;no change",
    "tabs": CLEAN.replace("png,", "png\t").replace("name,", "name\t"),
    "header case": CLEAN.replace("filename,caption", ' File Name , "CAPTION"'),
    "title rows": "sep=,\nSurvey of 2024, north district\n,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,\n\n"),
    "repeated header": CLEAN.replace("two", "filename,caption\ntwo"),
    "line break in a cell": CLEAN.replace("a road, a", "a road,\na"),
    "paths": CLEAN.replace("one.png", "C:\\data\\A\\one.png").replace("two.png", "A/two.png"),
    "a column for each caption": "id,notes,Caption 1,Caption 2,image\n"
    "1,x,a house appears,a road a shed,one.png\n2,,no change,,two.png\n",
}


def written(tmp_path, name, text, encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


@pytest.mark.parametrize("form", TABLES)
def test_spreadsheet_forms_read_alike(tmp_path, form):
    assert list_references(written(tmp_path, "captions.csv", TABLES[form])) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_read_alike(tmp_path, encoding):
    text = "filename;caption\nforêt.png;Un bâtiment a été construit près de la forêt à côté\n"
    references = list_references(written(tmp_path, "captions.csv", text, encoding))
    assert references[0].name == "forêt.png"
    assert references[0].captions[0][1:4] == ("bâtiment", "a", "été")


def test_words_of_another_language_do_not_say_whether_a_pair_changed(tmp_path):
    text = "file,caption\na,rien ne change\nb,une maison apparaît\n"
    assert [each.changed for each in list_references(written(tmp_path, "a.csv", text))] == [
        None
    ] * 2


def test_a_changed_column_overrules_the_words(tmp_path):
    text = "file,caption,changed\na,rien ne change,FALSE\nb,no change,1.00\nc,a house,\n"
    references = list_references(written(tmp_path, "captions.csv", text))
    assert [each.changed for each in references] == [False, True, True]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("one.png,a house\n", "no header"),
        ("filename,caption\n", "holds no captions"),
        ("filename,caption\n\none.png,a road, a shed\n", "line 3: has more cells"),
        ("filename,caption\none.png,a house\n,a road\n", "line 3: has a caption but no file"),
        ('filename,caption\none.png,"a house\ntwo.png,a road\n', "line 2: is not valid CSV"),
        ("filename,caption,changed\none.png,a house,maybe\n", "line 2: has 'maybe'"),
    ],
)
def test_a_wrong_table_is_refused(tmp_path, text, cause):
    with pytest.raises(DatasetError, match=rf"captions\.csv.*{cause}"):
        list_references(written(tmp_path, "captions.csv", text))


@pytest.mark.parametrize("changeflag", [True, False])
def test_levir_json_by_split(tmp_path, changeflag):
    path = write_levir_cc(tmp_path, count=2, changeflag=changeflag) / "LevirCCcaptions.json"
    listed = list_references(path)
    assert [each.split for each in listed] == ["train"] * 2 + ["val"] * 2
    assert {each.name: each.changed for each in listed[2:]} == {
        "val_000000.png": True,
        "val_000001.png": False,
    }
    assert listed[3].captions[0] == ("there", "is", "no", "difference")


def test_two_splits_may_use_one_name(tmp_path):
    path = written(
        tmp_path, "c.csv", "name,split,caption\n1,Ｔrain.,a house\n1,Validation,no change"
    )
    assert [(each.split, each.changed) for each in list_references(path)] == [
        ("train", True),
        ("val", False),
    ]


def test_coco_annotations_go_by_file_name_or_else_by_id(tmp_path):
    document = {
        "images": [{"id": 7, "file_name": "one.png"}],
        "annotations": [
            {"image_id": 7, "caption": "A house appears."},
            {"image_id": "two.png", "caption": "no change"},
            {"image_id": 7, "caption": "a road, a shed"},
        ],
    }
    path = written(tmp_path, "coco.json", json.dumps(document), "utf-8-sig")
    assert list_references(path) == EXPECTED
    assert [each.number for each in list_references(path)] == [7, "two.png"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"images": [', "not valid JSON"),
        ('[{"image_id": "one.png", "caption": "a"}]', "neither 'images' nor 'annotations'"),
        ('{"images": [{"filename": "one.png"}]}', r"images\.0\.sentences"),
        ('{"annotations": [{"image_id": 1, "caption": null}]}', r"annotations\.0\.caption"),
    ],
)
def test_wrong_json_is_refused(tmp_path, text, cause):
    with pytest.raises(DatasetError, match=rf"captions\.json: .*{cause}"):
        list_references(written(tmp_path, "captions.json", text))


def test_a_missing_or_binary_file_is_refused(tmp_path):
    with pytest.raises(DatasetError, match="cannot be read"):
        list_references(tmp_path / "absent.json")
    (tmp_path / "book.csv").write_bytes(b"PK\x03\x04" + bytes(range(256)) * 4)
    with pytest.raises(DatasetError, match="not text in a known encoding"):
        list_references(tmp_path / "book.csv")
