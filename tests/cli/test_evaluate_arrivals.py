import json

ASKED = "past.csv --horizon 5m --place Bend=50.045,4.0 --within 20m"


def test_compare_shows_arrivals_for_each_model(run):
    outcome = run(f"compare {ASKED} -m routes,kalman -o scores.xlsx")
    assert outcome.exit == 0
    arrivals = outcome.out[outcome.out.index("Arrivals within 20 min") :]
    assert all(word in arrivals for word in ("routes", "kalman", "Bend", "happened", "Leaving an area"))


def test_json_holds_the_arrivals(run):
    printed = json.loads(run(f"evaluate {ASKED} -m kalman --json").out)
    assert printed["within_s"] == 1200
    assert printed["arrivals"][0]["arrivals"] > 0
    assert printed["reliability"][0]["forecasts"] > 0
