import pytest

from terradiff.parcels.keys import KeyIndex, lost_digits


def matched(cells, names):
    index = KeyIndex(names)
    keys = [index.keys_in(cell) for cell in cells]
    matches = index.match(key for own in keys for key in own)
    return [[name for key in own for name in matches[key]] for own in keys]


@pytest.mark.parametrize(
    ("key", "name"),
    [
        *((key, "012-003-04") for key in ("1200304", "01200304", "12-3-4", "012 003 04")),
        *((key, "001200304") for key in ("1200304.0", "1,200,304.00", '="001200304"', "'1200304")),
        ("1.200304E+06", "1200304"),
        ("012-003-04", "01200304"),
        ("r12a", "R-12A"),
        ("AB-12", "AB0012"),
        ("12.034.00", "12-034-00"),
        ("123.0", "123.0"),
        ("1 elm st, ayr", "1 Elm St, Ayr"),
    ],
)
def test_a_worn_key_finds_its_zone(key, name):
    assert matched([key], [name, "1230", "12003040"]) == [[name]]


@pytest.mark.parametrize(
    ("key", "name"),
    [("1-23", "12-3"), ("123.0", "1230"), ("120", "12"), ("12/5", "125"), ("1, 2", "1-2")],
)
def test_another_key_does_not(key, name):
    assert matched([key], [name]) == [[]]


def test_an_exact_key_wins():
    assert matched(["123", "456"], ["0123", "123", "0456"]) == [["123"], ["0456"]]


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        (["125", "13/2"], ["12/5", "13/2"]),
        (["123", "0456"], ["0123", "0456"]),
        (["10-1", "102"], ["101", "102"]),
    ],
)
def test_a_key_is_not_worn_in_a_table_that_is_not(keys, names):
    assert matched(keys, names) == [[], names[1:]]


def test_one_stray_key_does_not_unmake_a_worn_table():
    names = [f"012-{number:03}" for number in range(50)]
    keys = [f"12{number:03}" for number in range(50)]
    assert matched([*keys, "99-1"], names) == [*([name] for name in names), []]


@pytest.mark.parametrize("between", [", ", ",", ";", " & ", " and ", "\n", " ", " / ", "|"])
def test_a_cell_may_list_parcels(between):
    names = ["0100001", "0100002"]
    assert matched([between.join(names)], names) == [names]


def test_short_numbers_in_a_list_are_not_one_long_one():
    assert matched(["101,102"], ["101", "102"]) == [["101", "102"]]


def test_a_number_that_was_cut_short_matches_nothing():
    assert lost_digits("1.23E+11")
    assert not lost_digits("1.23E+2")
    assert matched(["1.23E+11"], ["123000000000", "123E11"]) == [[]]
