from datetime import date

import terradiff
from tests.survey.fakes import compare


def test_the_account_is_in_square_feet(street):
    result = compare(**street, units="ft")
    assert "(3,880 sq ft)" in result.account
    assert "m²" not in result.account


def test_the_command_closes_a_lead(cli, street, tmp_path):
    (permits := tmp_path / "permits.csv").write_text("APN\n1200301")
    (visits := tmp_path / "visits.csv").write_text("name,outcome,visited\n1200302,Tent,01/02/2024")
    compare(**street, permits=permits, out=tmp_path / "out")
    assert "1 outcome" in cli("outcomes", tmp_path / "out", visits, "--date-order", "dmy").stdout
    closed = terradiff.open(tmp_path / "out").zones[1]
    assert (closed.outcome, closed.visited) == ("Tent", date(2024, 2, 1))
